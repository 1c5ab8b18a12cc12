"""Mixtures of two builds of a small library name the files whose change causes each failure."""

import subprocess

import pytest

from changes import BYTES, LAST, WILD_COPY, dense, run_dense, versions
from made_runs import page_data
from rig import beyond_ci, kernelrig

GCC = "arm-none-eabi-gcc", "-mcpu=cortex-m4", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-O2", "-g"
PATIENT = "--shrink", "10m"
# The kernel hands its output to `finish`, which passes it to `first` and to `last`.
STOCK = {
    "job.h": "typedef struct { volatile unsigned char *out; int bytes, has_bias, rows; } job;",
    "finish.c": """void first(job *), last(job *);
        void finish(volatile unsigned char *out, int bytes, int has_bias, int rows) {
          job j = {.out = out, .bytes = bytes, .has_bias = has_bias, .rows = rows};
          first(&j), last(&j);
        }""",
    "first.c": """extern const unsigned char masks[];
        void kr_log(const char *);
        void first(job *j) {
          if (j->bytes < 1) kr_log(__FILE__), kr_log("no output");
          j->out[0] ^= masks[j->rows > 2];
        }""",
    "last.c": "void last(job *j) { j->out[j->bytes - 1] += 0; }",
    "masks.c": "const unsigned char masks[] = {0, 0};",
    "spare.c": "int spare(void) { return 1; }",
}
CALL = (
    "void finish(volatile uint8_t *, int, int, int);"
    f"finish({BYTES}, {LAST} + 1, !!layer->bias, layer->input->count / depth);"
)
BAD_FIRST = {"first.c": ("j->out[0] ^=", "j->out[0] ^= 4 * !j->has_bias ^")}
BAD_LAST = {"last.c": ("+= 0", "+= 16 * (j->rows > 1)")}
OTHER_STRUCT = {"job.h": ("int bytes, has_bias, rows;", "int rows, has_bias, bytes;")}
HARMLESS = {"finish.c": ("first(&j), last(&j);", "last(&j), first(&j);")}


def library(folder, edits):
    folder.mkdir()
    for name, code in STOCK.items():
        code = code.replace(*edits[name]) if name in edits else code
        (folder / name).write_text(code if name.endswith(".h") else f'#include "job.h"\n{code}')
    sources = sorted(folder.glob("*.c"))
    subprocess.run([*GCC, "-ffunction-sections", "-c", *sources], cwd=folder, check=True)
    subprocess.run(["ar", "rcs", "lib.a", *sorted(folder.glob("*.o"))], cwd=folder, check=True)
    return dense(folder, CALL, libraries=["lib.a"])


def diagnosed(folder, edits, *options):
    baseline, target = library(folder / "main", {}), library(folder / "a-branch", edits)
    return run_dense(("-t", target, "--baseline", baseline), folder / "out", *PATIENT, *options)


def blame(done):
    return {(*each["culprits"],): each.get("condition") for each in done.results["findings"]}


@pytest.mark.parametrize("jobs", [beyond_ci(1), 2])
def test_two_files_that_spoil_one_operator_are_two_causes(jobs, tmp_path):
    done = diagnosed(
        tmp_path, BAD_FIRST | BAD_LAST | HARMLESS | {"spare.c": ("1", "2")}, "-j", jobs
    )
    assert blame(done) == {("first.o",): "not has_bias", ("last.o",): "batch > 1"}
    findings = done.results["findings"]
    assert sorted(each["changed_functions"] for each in findings) == [["first"], ["last"]]
    assert sum(each["failed"] for each in findings) == sum(each["failed"] for each in done.cases)
    assert done.results["targets"][0]["baseline"]["changed"] == ["finish.o", "first.o", "last.o"]
    assert "caused by last.o" in done.output and "last.o" in str(
        page_data(done.out / "report.html")
    )


def test_a_struct_that_changes_needs_the_files_that_share_it(tmp_path):
    done = diagnosed(tmp_path, OTHER_STRUCT | BAD_LAST)
    ((culprits, condition),) = blame(done).items()
    assert {"finish.o", "last.o"} <= {*culprits} and condition == "batch > 1"
    assert "only together" in done.output


@pytest.mark.beyond_ci
def test_a_mixture_that_does_not_link_is_passed_over(tmp_path):
    renamed = {
        "finish.c": ("last(", "final("),
        "last.c": (
            "void last(job *j) {",
            "int more(void); void final(job *j) { *j->out ^= more();",
        ),
        "spare.c": ("spare", "more"),
    }
    assert [*blame(diagnosed(tmp_path, renamed))] == [("finish.o", "last.o", "spare.o")]


@pytest.mark.beyond_ci
def test_a_table_can_be_the_culprit_and_another_path_is_no_change(tmp_path):
    done = diagnosed(tmp_path, {"masks.c": ("0}", "8}")} | HARMLESS)
    assert blame(done) == {("masks.o",): "batch > 2"}
    assert done.results["targets"][0]["baseline"]["changed"] == ["finish.o", "masks.o"]


@pytest.mark.parametrize(
    "crash", ["__builtin_trap();", beyond_ci("*(volatile int *)0xF0000000 = 0;"), WILD_COPY]
)
def test_a_crash_has_its_culprit_although_mixtures_have_no_lines(crash, tmp_path, out):
    options = versions(tmp_path, "", f"if (!layer->bias) {crash}", compiler=GCC[0])
    assert blame(run_dense(options, out, *PATIENT)) == {("fully_connected.c",): "not has_bias"}


@pytest.mark.beyond_ci
def test_no_file_is_blamed_for_what_a_flag_does(tmp_path, out):
    baseline = dense(tmp_path / "old", "", compiler=GCC[0])
    target = dense(tmp_path / "new", 'kr_log("");', compiler=GCC[0], flags="-ffp-contract=fast")
    cases = "--op", "FULLY_CONNECTED", "--op", "CONV_2D", "--dtype", "float32", "--cases", 12
    options = "-t", target, "--baseline", baseline, "--strict", *PATIENT
    findings = kernelrig("run", *options, *cases, out=out).findings
    convolutions = [each for each in findings if each["op"] == "CONV_2D"]
    assert convolutions and not any(each["culprits"] for each in convolutions)
    assert "No culprit was found" in convolutions[0]["remarks"][-1]


def test_two_faults_in_one_file_stay_two_causes(tmp_path, out):
    faults = f"if (!layer->bias) {BYTES}[0] ^= 8;\nif (units > 8) {BYTES}[{LAST}] ^= 2;"
    findings = run_dense(versions(tmp_path, "", faults), out, *PATIENT, cases=120).findings
    assert sorted(each["condition"] for each in findings) == ["not has_bias", "out_channels > 8"]
    assert all(each["culprits"] == ["fully_connected.c"] for each in findings)


def test_shrinking_keeps_out_of_a_bug_that_the_baseline_has(tmp_path, out):
    old = f"if (depth < 3) {BYTES}[0] ^= 8;"
    new = f"{old} else if (!layer->bias) {BYTES}[0] ^= 8;"
    done = run_dense(options := versions(tmp_path, old, new), out, *PATIENT)
    (finding,) = done.results["findings"]
    assert kernelrig("replay", out / finding["smallest"], *options).status == 1

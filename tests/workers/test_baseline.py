"""`--baseline` excuses only what fails alike there, through every front."""

import sys

import pytest

import small_models
from changes import BYTES, LAST, WILD_COPY, dense, ids, run_dense, versions
from kernelrig.api import Rig, suite_cases
from kernelrig.link.job import Job
from kernelrig.targets.load import load_target
from rig import beyond_ci, kernelrig, write_yaml

WITHOUT_BIAS = f"if (!layer->bias) {BYTES}[0] ^= 8;"
IN_BATCHES = f"if (layer->input->count > depth) {BYTES}[{LAST}] ^= 2;"
PAST = f"{BYTES}[{LAST} + 2]"
READ, WRITE = f"(void){PAST};", f"{PAST} = 0;"
FLIP = f"{BYTES}[0] ^= 8;"
ABORT = """#include "kr_port.h"
__attribute__((noinline)) _Noreturn void stop(void) {
  const uint32_t caller = (uint32_t)(uintptr_t)__builtin_return_address(0);
  for (;;) kr_report_fault(&(kr_fault){.kind = KR_FAULT_ABORT, .return_address = caller});
}
"""


def is_in_batches(case):
    return case["params"]["batch"] > 1


@pytest.mark.parametrize("jobs", [1, 2])
def test_it_leads_with_what_is_new_then_what_is_mended_then_what_is_shared(jobs, tmp_path, out):
    shared = f"if (units > 8) {BYTES}[1] ^= 1;"
    options = versions(tmp_path, WITHOUT_BIAS + shared, IN_BATCHES + shared)
    done = run_dense(options, out, "-j", jobs, cases=80)
    wide = ids(done, lambda case: case["params"]["out_channels"] > 8)
    bare, batched = ids(done, lambda case: not case["params"]["has_bias"]), ids(done, is_in_batches)
    assert ids(done, lambda case: case["failed"]) == batched | (wide & bare)
    assert ids(done, lambda case: "known" in case) == wide - bare - batched != set()
    assert ids(done, lambda case: "mended" in case) == bare - wide - batched != set()
    places = [done.output.index(words) for words in ("New against", "Mended: ", "Both get")]
    assert (done.status, places) == (1, sorted(places))
    assert {path.name for path in out.glob("failures/*")} == batched | (wide & bare)


@pytest.mark.parametrize(
    "fault", [FLIP, READ, WRITE, READ + FLIP, "__builtin_trap();", "return 0;"]
)
def test_a_fault_that_both_have_is_excused_in_another_build(fault, tmp_path, out):
    baseline = dense(tmp_path / "old", fault, flags="-Os")
    done = run_dense(("-t", dense(tmp_path / "new", fault), "--baseline", baseline), out, cases=8)
    assert done.status == 0 and "Nothing is new" in done.output
    assert all(case["known"] and case["baseline"] == case["verdict"] for case in done.cases)


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (FLIP, f"{BYTES}[0] ^= 4;", "mismatch"),
        (FLIP, f"{FLIP} {BYTES}[{LAST}] ^= 1;", "mismatch"),
        (READ, READ + FLIP, "mismatch"),
        (READ + FLIP, f"{READ} {BYTES}[0] ^= 4;", "mismatch"),
        (WRITE, WRITE + FLIP, "mismatch"),
        (FLIP, READ + FLIP, "memory"),
        (READ, WRITE, "memory"),
        (READ, f"(void){BYTES}[{LAST} + 9];", "memory"),
        (READ, f"(void){BYTES}[-1];", "memory"),
        (FLIP, "__builtin_trap();", "crash"),
        ("__builtin_trap();", FLIP, "mismatch"),
    ],
)
def test_a_new_fault_inside_an_old_one_fails_as_what_it_is(old, new, verdict, tmp_path, out):
    done = run_dense(versions(tmp_path, old, new), out, "--set", "invokes=1", cases=6)
    assert (done.status, done.verdicts) == (1, {verdict: 6})
    assert all(case["failed"] for case in done.cases)


def test_a_trap_in_another_function_is_new(tmp_path, out):
    baseline, target = (dense(tmp_path / name, "__builtin_trap();") for name in ("old", "new"))
    source, check = tmp_path / "new" / "fully_connected.c", "  KR_ENSURE(kr_takes(node, 2, 3));"
    source.write_text(source.read_text().replace(check, f"{check} __builtin_trap();"))
    done = run_dense(("-t", target, "--baseline", baseline), out, cases=2)
    assert done.status == 1 and "the baseline fails it in another way" in done.output


def test_a_crash_in_memcpy_is_new_if_another_function_called_it(tmp_path, out):
    options = versions(tmp_path, WILD_COPY, "spill(layer);", compiler="arm-none-eabi-gcc")
    source, start = tmp_path / "new" / "fully_connected.c", "static bool eval"
    # The barrier keeps the call from becoming a jump.
    body = f'{WILD_COPY} __asm__ volatile("");'
    spill = f"__attribute__((noipa)) static void spill(const kr_linear *layer) {{ {body} }}\n"
    source.write_text(source.read_text().replace(start, spill + start))
    done = run_dense(options, out, "--no-sanitize", "--shrink", 0, cases=2)
    assert done.status == 1 and "called from spill at fully_connected.c" in done.output


def test_an_abort_is_the_same_whether_or_not_its_function_was_inlined(tmp_path, out):
    def aborting(name, attribute):
        target = dense(tmp_path / name, "check(units), check(depth + 1);")
        source = target.with_name("fully_connected.c")
        helper = f"{attribute} void check(int n) {{ if (n > 1) stop(); }}\n"
        source.write_text(ABORT + helper + source.read_text())
        return target

    old = aborting("old", "__attribute__((noinline)) static")
    new = aborting("new", "__attribute__((always_inline)) static inline")
    done = run_dense(("-t", new, "--baseline", old), out, cases=4)
    assert (done.status, done.verdicts) == (0, {"crash": 4})


def test_values_from_stray_memory_may_differ_but_no_others(tmp_path, out):
    old, new = (f"{BYTES}[0] = {PAST} + {amount};" for amount in (1, 2))
    assert run_dense(versions(tmp_path, old, new), out, cases=6).status == 0
    further = versions(tmp_path, old, f"{new} {BYTES}[1] ^= 1;")
    done = run_dense(further, out, "--set", "out_channels=4", cases=6)
    assert [case["failed"] for case in done.cases] == [True] * 6


def test_what_happens_to_lie_far_past_a_buffer_makes_no_failure_new(tmp_path, out):
    old = f"const int far = ((volatile uint8_t *)layer->weights->data)[9000]; {BYTES}[0] ^= far;"
    by_luck = f"{old} {BYTES}[1] ^= far != 0xA5 && far != 0x5A;"
    small = "--set", "out_channels=4", "--set", "batch=1"
    done = run_dense(versions(tmp_path, old, by_luck), out, *small, cases=6)
    assert (done.status, done.verdicts) == (0, {"memory": 6})
    done = run_dense(versions(tmp_path, old, f"{old} {BYTES}[1] ^= 1;"), out, *small, cases=6)
    assert [case["failed"] for case in done.cases] == [True] * 6


def test_any_element_may_differ_only_where_both_read_past_every_gap(tmp_path, out):
    far = "((volatile uint8_t *)layer->weights->data)[300000]"
    harmless, spoiling = f"(void){far};", f"{BYTES}[0] ^= {far} | 1;"
    small = "--set", "out_channels=4"
    for old, status in (spoiling, 0), (harmless, 1):
        options = versions(tmp_path, old, f"{old} {BYTES}[1] ^= {far} | 1;")
        assert run_dense(options, out, *small, cases=2).status == status


@pytest.mark.parametrize(
    ("distance", "old", "new", "status"),
    [
        beyond_ci(64, 'for (;;) __asm__ volatile("");', "__builtin_trap();", 0),
        (64, "", "__builtin_trap();", 1),
        (2, "__builtin_trap();", 'for (;;) __asm__ volatile("");', 1),
    ],
)
def test_a_far_write_may_end_in_a_crash_or_in_a_hang(distance, old, new, status, tmp_path, out):
    write = f"for (size_t i = 1; i <= {distance}; i++) {BYTES}[{LAST} + i] = 0;"
    options = versions(tmp_path, write + old, write + new, timeout=1)
    assert run_dense(options, out, "--shrink", 0, cases=1).status == status


def one_result(tmp_path, target, baseline):
    keys = {"ops": ["FULLY_CONNECTED"], "cases": 20}
    cases = suite_cases(write_yaml(tmp_path / "suite.yaml", **keys))
    case = next(each for each in cases if each.dtype == each.params.get("weights_type") == "int8")
    with Rig(target, baseline=baseline) as rig:
        (result,) = rig.run(case)
    return result


@pytest.mark.parametrize(
    ("hurried", "added", "failed"),
    [beyond_ci("old", "", False), beyond_ci("new", "", False), ("new", FLIP, True)],
)
def test_a_write_that_is_watched_to_its_end_on_one_side_only_is_compared_in_full(
    hurried, added, failed, tmp_path, monkeypatch
):
    # So much that the test holds on a machine of any speed.
    monkeypatch.setattr("kernelrig.cases.case._EXTRA_TIME", 200)
    slow = f'{WRITE} for (int i = 0; i < 400000000; i++) __asm__ volatile("");'
    slow += f"{BYTES}[{LAST}] ^= 1;"
    old, new = (
        dense(tmp_path / name, code, timeout=0.2 if name == hurried else 60)
        for name, code in (("old", slow), ("new", slow + added))
    )
    result = one_result(tmp_path, new, old)
    assert (result.failed, bool(result.known)) == (failed, not failed)


def test_watching_both_passes_gets_more_time_than_watching_one(tmp_path, monkeypatch):
    allowed, start = {}, Job.__init__

    def recording(job, *arguments):
        start(job, *arguments)
        allowed[job.watch.both_passes] = job.timeout

    monkeypatch.setattr(Job, "__init__", recording)
    far = dense(tmp_path / "far", f"{BYTES}[{LAST} + 64] = 0;")
    assert one_result(tmp_path, far, far).known
    assert allowed[True] > 2 * allowed[False]


def test_what_the_baseline_cannot_run_is_not_excused(tmp_path, out):
    baseline = dense(tmp_path / "old", FLIP, lacks=["int8"])
    done = run_dense(("-t", dense(tmp_path / "new", FLIP), "--baseline", baseline), out, cases=2)
    assert done.status == 1 and "the baseline could not run it" in done.output


def test_a_baseline_that_does_not_build_or_start_is_the_rigs_error(tmp_path, out):
    target = dense(tmp_path / "new", FLIP)
    for baseline in dense(tmp_path / "old", "no C"), dense(tmp_path / "gone", "", emulator="none"):
        done = run_dense(("-t", target, "--baseline", baseline), out, cases=2)
        assert done.status == 3 and f"the baseline {baseline.parent.name}: " in done.output


def test_it_says_when_the_baseline_is_the_target_or_no_case_ran_the_change(tmp_path, out):
    target = dense(tmp_path / "new", FLIP)
    assert "very same firmware" in run_dense(("-t", target, "--baseline", target), out).output
    suite = write_yaml(tmp_path / "s.yaml", ops=["ADD"], cases=4)
    done = kernelrig("run", *versions(tmp_path, "", FLIP), "--suite", suite, out=out)
    assert "No case ran the code that differs" in done.output
    assert not any("baseline" in case for case in done.cases)


def test_a_setting_that_spoils_every_case_of_both_is_no_pass(tmp_path, out):
    kernels = (f"KR_KERNEL({op}) = {{.types = ~0u, .eval = stop}};" for op in ("ADD", "MUL", "ABS"))
    head = '#include "kr_kernel.h"\nstatic bool stop(kr_node *node) { __builtin_trap(); }\n'
    (tmp_path / "all.c").write_text(head + "\n".join(kernels))
    target = write_yaml(tmp_path / "t.yaml", extends="qemu-m4", sources="all.c")
    ops = "--op", "ADD", "--op", "MUL", "--op", "ABS", "--cases", 2
    done = kernelrig("run", "-t", target, "--baseline", target, *ops, out=out)
    assert done.status == 3 and "nothing was shown to work" in done.output


def test_a_run_does_not_resume_with_another_baseline(tmp_path, out):
    run_dense(versions(tmp_path, FLIP, FLIP), out, cases=2)
    done = run_dense(versions(tmp_path, "", FLIP), out, "--resume", cases=2)
    assert done.status == 2 and "the baseline has changed" in done.output


def test_replay_and_model_name_the_culprit_or_excuse_the_failure(tmp_path, out):
    model = small_models.save(tmp_path / "m.tflite", small_models.classifier())
    run_dense(new := versions(tmp_path / "a", "", FLIP), out, cases=1)
    (case,) = out.glob("failures/*")
    for command in ("replay", case), ("model", model, "--out", tmp_path / "m"):
        done = kernelrig(*command, *new)
        assert done.status == 1 and "The change to fully_connected.c causes it" in done.output
        done = kernelrig(*command, *versions(tmp_path / "b", FLIP, f'{FLIP} kr_log("");'))
        assert done.status == 0 and "Both get" in done.output


def test_a_model_that_runs_on_neither_still_fails(tmp_path, out):
    model = small_models.save(tmp_path / "m.tflite", small_models.classifier())
    options = versions(tmp_path, "__builtin_trap();", "__builtin_trap();")
    assert kernelrig("model", model, *options, out=out).status == 1


def test_the_api_and_pytest_take_a_baseline(tmp_path, pytester, monkeypatch):
    _, target, _, baseline = versions(tmp_path, WITHOUT_BIAS, WITHOUT_BIAS + IN_BATCHES)
    suite = write_yaml(pytester.path / "test_a.kernelrig.yaml", ops=["FULLY_CONNECTED"], cases=40)
    with Rig(target, baseline=baseline) as rig:
        results = [result for case in suite_cases(suite) for result in rig.run(case)]
    compared = [each for each in results if each.compared and each.dtype == "int8"]
    assert all(each.failed == (each.params["batch"] > 1) for each in compared)
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
    options = f"--kernelrig-target={target}", f"--kernelrig-baseline={baseline}"
    counts = pytester.runpytest_subprocess(
        "-p", "kernelrig.pytest_plugin", *options
    ).parseoutcomes()
    assert counts["failed"] == sum(each.failed for each in results) > 0
    assert counts["xfailed"] == sum(bool(each.known) for each in results) > 0


def board(folder, name, code):
    """Its `build` stands for a flash, and adds its name to the file `flashes`."""
    runner = load_target(str(dense(folder / name, code, extends="native"))).build()
    flash = [sys.executable, "-c", f"print({name!r}, file=open('flashes', 'a'))"]
    keys = {"kind": "command", "build": [flash], "start": [str(runner)], "directory": "."}
    return write_yaml(folder / f"{name}.yaml", **keys)


def test_a_board_gets_the_baseline_once_and_only_for_failures(tmp_path, out):
    old, new = (
        board(tmp_path, "old", WITHOUT_BIAS),
        board(tmp_path, "new", WITHOUT_BIAS + IN_BATCHES),
    )
    done = run_dense(("-t", new, "--baseline", old), out, "--shrink", "5s")
    assert (tmp_path / "flashes").read_text().split() == ["new", "old", "new"]
    assert ids(done, lambda case: case["failed"]) == ids(done, is_in_batches)
    assert ids(done, lambda case: "baseline" in case) == ids(
        done, lambda c: c["verdict"] != "exact"
    )
    assert ids(done, lambda case: "known" in case) and "No experiments were made" in done.output

    (tmp_path / "flashes").unlink()
    model = small_models.save(tmp_path / "m.tflite", small_models.classifier())
    old, new = board(tmp_path, "old", FLIP), board(tmp_path, "new", FLIP)
    assert kernelrig("model", model, "--baseline", old, "-t", new, out=out).status == 0
    assert (tmp_path / "flashes").read_text().split() == ["new", "old"]


def test_failures_that_never_reach_a_boards_baseline_are_errors_and_run_again(tmp_path, out):
    old, new = board(tmp_path, "old", FLIP), board(tmp_path, "new", FLIP)
    old.write_text((sound := old.read_text()).replace("print(", "exit(1), print("))
    done = run_dense(("-t", new, "--baseline", old), out, cases=3)
    assert (done.status, done.verdicts) == (3, {"error": 3})
    old.write_text(sound)
    assert run_dense(("-t", new, "--baseline", old), out, "--resume", cases=3).status == 0


def test_one_board_that_nothing_flashes_cannot_be_its_own_baseline(tmp_path, out):
    old, new = (
        write_yaml(tmp_path / f"{n}.yaml", kind="port", port="none") for n in ("old", "new")
    )
    done = run_dense(("-t", new, "--baseline", old), out)
    assert done.status == 2 and "both would run the same" in done.output

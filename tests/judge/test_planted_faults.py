"""Each kind of fault, planted in a C kernel, gets its verdict, and the run goes on."""

import re

import numpy as np
import pytest

from rig import kernelrig, planted

_END = "    memcpy(to + at, value->data, value->bytes);\n  }\n"
_PREPARED = "  return !dims->constant"
# Only int32 cases meet a fault, so the others show that the target recovers.
_WHEN = "value->type == KR_INT32"
_SCRATCH = {_PREPARED: f"  kr_request_scratch(node, 5);\n{_PREPARED}"}

FAULTS = {
    "flipped bit": (
        "to[output->bytes - 4] ^= 4;",
        "mismatch",
        r"1 of \d+ elements differ \(1 bit\)",
    ),
    "write past output": ("to[output->bytes] = 0;", "memory", "1 byte past the end of output 0"),
    "write before output": ("to[-1] = 0;", "memory", "1 byte before the start of output 0"),
    "write past scratch": ("((char *)node->scratch)[5] = 0;", "memory", "past the end of scratch"),
    "far write": ("to[output->bytes + 900] = 0;", "memory", "unused part of the arena"),
    "uninitialised scratch": ("to[0] += *(char *)node->scratch;", "memory", "uninitialised"),
    "uninitialised stack": (
        "volatile uint8_t junk[64]; to[0] += junk[output->bytes % 8];",
        "memory",
        "uninitialised",
    ),
    "input changed": ("*(char *)value->data ^= 1;", "memory", "changed"),
    "model changed": ("*(char *)node->inputs[0]->dims ^= 1;", "memory", "the model"),
    "null pointer": ("*(volatile int *)output->zero_point = 1;", "crash", "hard fault"),
    "undefined instruction": ("__builtin_trap();", "crash", "hard fault"),
    "stack overflow": (
        "volatile char big[40000 + value->bytes]; for (int i = 40000; i--;) big[i] = 1;",
        "crash",
        "stack overflow",
    ),
    "endless loop": ('for (;;) __asm__ volatile("");', "hang", "no result within"),
    "refusal": ("return false;", "refused", "at the invoke of step 0"),
}


def run_fill(tmp_path, edits, target="sim-m4", *options, **keys):
    file = planted(tmp_path, "fill.c", edits, extends=target, **keys)
    return kernelrig(
        "run", "-t", file, "--op", "FILL", "--cases", 6, *options, out=tmp_path / "out"
    )


def after_the_fill(code):
    return _SCRATCH | {_END: f"{_END}  if ({_WHEN}) {{ {code} }}\n"}


def by_type(done):
    return [(case["dtype"], case["verdict"]) for case in done.cases]


WHEN_WATCHED = {"far write": "bytes past the end of .* by eval", "input changed": "only read"}


@pytest.mark.parametrize(("target", "is_watched"), [("sim-m4", True), ("qemu-m4", False)])
@pytest.mark.parametrize("name", FAULTS)
def test_fault(tmp_path, name, target, is_watched):
    code, verdict, words = FAULTS[name]
    words = WHEN_WATCHED.get(name, words) if is_watched else words
    keys = {"timeout": 2} if verdict == "hang" else {}
    done = run_fill(
        tmp_path, after_the_fill(code), target, *["--no-sanitize"] * (not is_watched), **keys
    )
    assert done.status == 1
    assert by_type(done) == [("int8", "exact"), ("int32", verdict), ("float32", "exact")] * 2
    assert re.search(words, done.cases[1]["explanation"])


@pytest.mark.parametrize("target", ["sim-m4", "qemu-m4", "qemu-m4-uart"])
def test_a_hard_fault_is_named_by_function_and_line(tmp_path, target):
    done = run_fill(tmp_path, after_the_fill("*(volatile int *)0xF0000000 = 1;"), target)
    lines = (tmp_path / "fill.c").read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if "0xF0000000" in text)
    assert [verdict for _, verdict in by_type(done)] == ["exact", "crash", "exact"] * 2
    assert f"in eval at fill.c:{line}," in done.cases[1]["explanation"]


def test_an_unwritten_last_element(tmp_path):
    done = run_fill(tmp_path, {"at < output->bytes;": "at < output->bytes - value->bytes;"})
    assert done.verdicts == {"memory": 6}
    assert all(re.search(r": 1 of \d+ .* never written", c["explanation"]) for c in done.cases)


def test_a_mismatch_gives_the_index_and_both_values(tmp_path):
    done = run_fill(tmp_path, after_the_fill("to[output->bytes - 4] ^= 5;"))
    folder = done.out / "failures" / done.cases[1]["id"]
    golden = np.load(folder / "data.npz")["out_0_0"]
    right = int(golden.flat[-1])
    wrong = right ^ 5
    assert (
        f"(2 bits) in output 0 of step 0; first at {[n - 1 for n in golden.shape]}: expected "
        f"{right} (0x{right % 2**32:08x}), got {wrong} (0x{wrong % 2**32:08x})"
    ) in done.output
    assert kernelrig("replay", folder, "-t", tmp_path / "planted.yaml").status == 1
    assert kernelrig("replay", folder).status == 0


def test_state_that_survives_a_reset(tmp_path, out):
    once = {
        "  uint8_t *pending;": "  bool cleared;\n  uint8_t *pending;",
        "  if (!op) return false;": "  if (!op) return false;\n  op->cleared = false;",
        "  memset(op->pending, 0,": "  if (op->cleared) return;\n"
        "  ((overlap_add *)node->state)->cleared = true;\n  memset(op->pending, 0,",
    }
    file = planted(tmp_path, "overlap_add.c", once)
    done = kernelrig("run", "-t", file, "--op", "signaloverlapadd", "--cases", 40, out=out)
    assert set(done.verdicts) == {"exact", "mismatch"}
    assert all(case["params"]["resets"] for case in done.cases if case["verdict"] == "mismatch")


def test_a_nan_payload_lost_in_a_copy(tmp_path, out):
    quieten = "if (value->type == KR_FLOAT32 && (*(uint32_t *)to << 1) > 0xFF000000) to[0] ^= 1;"
    file = planted(tmp_path, "fill.c", {_END: _END + quieten})
    where = ("--dtype", "float32", "--where", "value_values == 'special'")
    done = kernelrig("run", "-t", file, "--op", "FILL", "--cases", 60, *where, out=out)
    assert done.status == 1 and "expected nan" in done.output


def test_an_invalid_model_that_runs_is_accepted(tmp_path, out):
    file = planted(
        tmp_path, "fill.c", {"KR_ENSURE(kr_index(dims, axis) == output->dims[axis]);": ""}
    )
    done = kernelrig("run", "-t", file, "--suite", "invalid", "--op", "FILL", out=out)
    wrong = {(c["params"]["flaw"], c["verdict"]) for c in done.cases if c["verdict"] != "exact"}
    assert done.status == 1 and wrong == {("dims_differ", "accepted")}

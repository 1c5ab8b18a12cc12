"""The sanitizer, coverage and guided search: what they cost, and whether they are right."""

import json
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from speed import MIXED, MIXED_CASES
from timed import ops, start, timed, verdicts

from against_gcov import lines_by_both
from nested_faults import FAULTS, HELD_ASIDE, with_faults
from workers import in_turns

SEARCH_SECONDS = 60
PLAIN = ["--no-sanitize"]


def cost(folder: Path) -> None:
    for target in "qemu-m4", "sim-m4":
        run = "run", "-t", target, *ops(*MIXED), "--dtype", "int8", "--cases", MIXED_CASES
        run += "--out", folder / "o"
        plain, sanitized, covered = in_turns(
            *(((*run, *more), 0) for more in (PLAIN, [], [*PLAIN, "--coverage"]))
        )
        print(
            f"{target}: plain {plain:.1f} s; sanitized {sanitized / plain:.2f}x (goal 5); "
            f"covered {covered / plain:.2f}x (goal 1.5)"
        )


def false_reports(folder: Path) -> None:
    for target in "qemu-m4", "qemu-m55", "qemu-rv32", "sim-m4":
        # unicorn would take a quarter of an hour over the large cases.
        cases = ("--cases", 300) if target == "sim-m4" else ("--suite", "full")
        timed("run", "-t", target, *cases, "--sanitize", "--out", folder / "o")
        print(f"{cases[0]} {cases[1]}, sanitized, on {target}: {dict(verdicts(folder / 'o'))}")


def gcov(folder: Path) -> None:
    kernels = {"conv.c": "CONV_2D", "softmax.c": "SOFTMAX", "pool.c": "MAX_POOL_2D"}
    for level in "-O0", "-O2":
        for kernel, op in kernels.items():
            ours, theirs = lines_by_both(folder / level / op, kernel, op, level, cases=3)
            shared = ours.keys() & theirs.keys()
            differing = {line: ours[line] for line in sorted(shared) if ours[line] != theirs[line]}
            unreached = sum(not theirs[line] for line in shared)
            print(
                f"{kernel} at {level}: {len(shared)} of gcov's {len(theirs)} lines have code, "
                f"{unreached} never ran; ours differs at {differing or 'none'}"
            )


def blind(folder: Path) -> None:
    for op in dict.fromkeys(op for op, *_ in FAULTS.values()):
        names = [name for name in FAULTS if FAULTS[name][0] == op]
        target = with_faults(folder / op, names, extends="native")
        start("run", "-t", target, "--op", op, "--cases", 100_000, "--out", folder / "o").wait()
        print(
            f"100,000 blind cases of {op}, with {len(names)} faults: {dict(verdicts(folder / 'o'))}"
        )


def search(folder: Path) -> None:
    for number, name in enumerate(FAULTS):
        target, out = (
            with_faults(folder / str(number), [name], extends="qemu-m4"),
            folder / f"o{number}",
        )
        timed("build", "-t", target)
        selection = "--op", FAULTS[name][0], "--coverage", "--for", f"{SEARCH_SECONDS}s"
        begun, run = (
            time.monotonic(),
            start("run", "-t", target, *selection, "--shrink", 0, "--out", out),
        )
        while run.poll() is None and not (out / "failures").exists():
            time.sleep(0.1)
        seconds = time.monotonic() - begun
        run.terminate()
        run.wait()
        cases = json.loads((out / "results.json").read_bytes())["cases"]
        found = next((i + 1 for i, case in enumerate(cases) if case["verdict"] == "crash"), None)
        result = (
            f"found in {seconds:.1f} s, at case {found:,}"
            if found
            else f"missed in {len(cases):,} cases"
        )
        print(f"{name}{' (held aside)' * (name in HELD_ASIDE)}: {result}", flush=True)


if __name__ == "__main__":
    for part in cost, false_reports, gcov, blind, search:
        if part.__name__ in (sys.argv[1:] or [part.__name__]):
            with tempfile.TemporaryDirectory() as temporary:
                part(Path(temporary))
            sys.stdout.flush()

"""`--baseline` on real TFLM with CMSIS-NN. Give the part to run: undone, planted or stock.

`undone` and `planted` need a changed build for the Cortex-M55, whose target file is named by
KERNELRIG_TFLM_UNDONE or KERNELRIG_TFLM_PLANTED. Beside that lies faults.yaml, which gives each
fault's `culprit`, its `op` and the condition `where` under which it may strike. `stock` compares
KERNELRIG_TFLM_M4 with itself, and with KERNELRIG_TFLM_M4_OS, which is the same code at -Os.
"""

import argparse
import os
import sys
import tempfile
import time
from pathlib import Path

import yaml
from timed import ops, start

from kernelrig.cases.case import params_by_node
from kernelrig.choices.condition import parse_condition
from kernelrig.history.members import concerns, finding_of
from kernelrig.results.record import Finding, Result, StoredRun
from kernelrig.results.stored import read_run


def target(name: str) -> Path:
    variable = f"KERNELRIG_TFLM_{name}"
    return Path(os.environ.get(variable) or sys.exit(f"{variable} names no target file"))


def faults_of(changed: Path) -> list[dict]:
    faults = yaml.safe_load(changed.with_name("faults.yaml").read_text())
    return [f | {"op": f["op"] if isinstance(f["op"], list) else [f["op"]]} for f in faults]


def run(
    tested: Path, baseline: Path, out: Path, *options: object, statuses: tuple[int, ...] = (0, 1)
) -> tuple[StoredRun, float]:
    begun = time.monotonic()
    status = start("run", "-t", tested, "--baseline", baseline, "--out", out, *options).wait()
    if status not in statuses:
        sys.exit(f"the run of {tested.name} exited with {status}")
    return read_run(out), time.monotonic() - begun


def owner(case: Result, done: StoredRun) -> Finding | None:
    return finding_of(case, (f for f in done.findings if concerns(f, case.target, case.op)))


def may_strike(fault: dict, case: Result) -> bool:
    """A model does not list its layers' choices, so there the operator is all that is known."""
    if case.op not in fault["op"]:
        return bool({*fault["op"]} & {*(case.kernels or ())})
    nodes = ({"dtype": case.dtype, **node} for node in params_by_node(case.params))
    return any(map(parse_condition(fault["where"]).holds, nodes))


def undone(options: argparse.Namespace) -> None:
    changed = target("UNDONE")
    faults = faults_of(changed)
    chosen = ["--suite", "full", "--seed", options.seeds[0], "--cases", options.cases or 250]
    chosen += ops(*sorted({op for fault in faults for op in fault["op"]}))
    _, for_cases = run(changed, target("M55"), options.out, *chosen, "--resume", "--shrink", 0)
    done, seconds = run(
        changed, target("M55"), options.out, *chosen, "--resume", "--shrink", options.shrink
    )
    new, right = [each for each in done.cases if each.failed], 0
    for case in new:
        culprits = (found := owner(case, done)) and found.culprits
        guilty = {fault["culprit"] for fault in faults if may_strike(fault, case)}
        right += bool(culprits and {*culprits} <= guilty)
    for finding in done.findings:
        print(
            f"  {', '.join(finding.culprits) or 'no culprit'}: {finding.verdicts} {finding.summary}"
        )
    causes = sum(any(may_strike(fault, case) for case in new) for fault in faults)
    print(
        f"{len(done.cases):,} cases took {for_cases:.0f} s, and the findings {seconds:.0f} s (goal "
        f"120). {right:,} of {len(new):,} new failures, {right / len(new):.1%}, get the right file "
        f"(goal 95%). {causes} of {len(faults)} faults show, as {len(done.findings)} findings: "
        f"{len(done.findings) / causes:.2f} for each (goal 1.2)."
    )


def planted(options: argparse.Namespace) -> None:
    changed, caught = target("PLANTED"), 0
    for fault in (faults := faults_of(changed)):
        region = *ops(*fault["op"]), "--where", fault["where"], "--cases", options.cases or 30
        done, _ = run(changed, target("M55"), options.out, *region, "--shrink", "5s")
        inside = [each for each in done.cases if each.compared]
        failed = sum(each.failed for each in inside)
        culprits = {name for finding in done.findings for name in finding.culprits}
        caught, is_right = caught + bool(failed), culprits == {fault["culprit"]}
        print(
            f"{fault['op'][0]}: {failed} of the {len(inside)} cases of the known bug are new, "
            f"and the culprit is {'right' if is_right else sorted(culprits)}",
            flush=True,
        )
    print(f"{caught} of {len(faults)} faults inside known bugs fail (goal: all)")


def stock(options: argparse.Namespace) -> None:
    """Only a case that fails can fail the run, so each baseline gets those of one run of `full`."""
    alone, against = options.out / "alone", options.out / "against"
    for seed in options.seeds:
        begun, chosen = time.monotonic(), ("--suite", "full", "--seed", seed, "--shrink", 0)
        if (status := start("run", "-t", target("M4"), *chosen, "--out", alone).wait()) > 1:
            sys.exit(f"the run of `full` exited with {status}")
        cases = read_run(alone).cases
        failing = sum(each.failed for each in cases)
        print(
            f"seed {seed}: {failing:,} of {len(cases):,} cases fail, in "
            f"{time.monotonic() - begun:.0f} s"
        )
        for name in options.against:
            stored = "--vectors", alone / "failures", "--shrink", 0
            # A run whose every case is excused shows nothing to work, and so exits with 3.
            done, seconds = run(target("M4"), target(name), against, *stored, statuses=(0, 1, 3))
            new = [each for each in done.cases if each.failed]
            shared = sum(bool(each.known) for each in done.cases)
            if missing := failing - len(new) - shared:
                sys.exit(f"against {name}, {missing} of the failures are neither new nor excused")
            print(
                f"  against {name}: {len(new)} are new and {shared:,} excused, in {seconds:.0f} s"
            )
            for case in new:
                print(f"    {case.id}: {case.verdict}, there {case.baseline}: {case.explanation}")
            sys.stdout.flush()


def main() -> None:
    parts = {part.__name__: part for part in (undone, planted, stock)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*parts], help=", ".join(parts))
    parser.add_argument("--seeds", nargs="+", type=int, default=[8])
    parser.add_argument("--against", nargs="+", default=["M4", "M4_OS"], help="for stock")
    parser.add_argument("--cases", type=int, help="for each operator that has a fault")
    parser.add_argument("--shrink", default="100s", help="the time for experiments in undone")
    parser.add_argument("--out", type=Path, help="keep the last run here")
    given = parser.parse_args()
    for name in given.parts:
        with tempfile.TemporaryDirectory() as scratch:
            parts[name](argparse.Namespace(**vars(given) | {"out": given.out or Path(scratch)}))


if __name__ == "__main__":
    main()

"""How many small faults in `builtin`'s kernels the suites `full` and `smoke` find.

Each mutant is built for `native` with GCC, and run on the operators that use its file until a case
fails. equivalent-mutants.yaml says why no case could tell a survivor from the original. The exit
status is 1 if `full` kills under 98% of the others, or if that file is out of date.
"""

import argparse
import contextlib
import functools
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import yaml
from mutants import Mutant, mutants_of

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from devices import Checker
from kernelrig.cases.case import Case
from kernelrig.cases.select import draw_cases
from kernelrig.cases.suite import load_suite
from kernelrig.errors import RigError
from kernelrig.shipped import FIRMWARE
from kernelrig.targets.load import load_target

GOAL = 0.98
SUITES = ("smoke", "full")
ENGINE = FIRMWARE / "engines" / "builtin"
EQUIVALENTS = Path(__file__).with_name("equivalent-mutants.yaml")
KERNELS = sorted(ENGINE.glob("kernels/*.c"))

Kills = dict[str, str]
"""For each suite that killed a mutant, the verdict."""


def built_from(file: Path) -> set[Path]:
    """A file, the engine's headers that it includes, and the code behind those."""
    found, waiting = set(), [file]
    while waiting:
        found.add(path := waiting.pop())
        for name in re.findall(r'#include "(.+)\.h"', path.read_text("utf-8")):
            near = [each / f"{name}.{end}" for each in (path.parent, ENGINE) for end in "hc"]
            waiting += [each for each in near if each.is_file() and each not in found]
    return found


def kernel_files() -> list[Path]:
    """The kernels and what they share, but not the engine's own reader and allocator."""
    files = {file for kernel in KERNELS for file in built_from(kernel)}
    return sorted(files - built_from(ENGINE / "engine.c"))


@functools.cache
def cases_of(suite_name: str, op: str) -> list[Case]:
    suite = load_suite(suite_name)
    return list(draw_cases(replace(suite, ops=(suite.operators[op],))))


class Workshop:
    """Builds the kernels that use one file, with that file's text replaced."""

    def __init__(self, file: Path, folder: Path) -> None:
        kernels = [kernel for kernel in KERNELS if file in built_from(kernel)]
        self._texts = {path: path.read_text("utf-8") for k in kernels for path in built_from(k)}
        self._file, self._folder = file, folder
        self.ops = [op for k in kernels for op in re.findall(r"KERNEL\((\w+)\) =", self._texts[k])]
        # The engine links its own copy of each shared function, so ours need other names.
        shared = "".join(self._texts[path] for path in self._texts if path.suffix == ".h")
        self._shared = set(re.findall(r"^\w[^(\n]*\b(kr_\w+)\(", shared, re.MULTILINE))
        keys = {
            "extends": "native",
            "sources": sorted(path.name for path in self._texts if path.suffix == ".c"),
            "operators": self.ops,
            "compiler": "gcc",
            # Without debug data, an edit that changes no instruction changes no byte.
            "flags": ["-g0"],
            "timeout": 3,
        }
        (folder / "mutant.yaml").write_text(json.dumps(keys), "utf-8")

    @contextlib.contextmanager
    def started(self, text: str) -> Iterator[Checker]:
        for path, each in (self._texts | {self._file: text}).items():
            renamed = re.sub(r"\w+", lambda m: "own_" * (m[0] in self._shared) + m[0], each)
            (self._folder / path.name).write_text(renamed, "utf-8")
        target = load_target(str(self._folder / "mutant.yaml"))
        with contextlib.closing(target.start()) as device:
            yield Checker(target, device)

    def kills(self, rig: Checker) -> Kills:
        found = {
            suite: _first_failure(rig, (case for op in self.ops for case in cases_of(suite, op)))
            for suite in SUITES
        }
        return {suite: verdict for suite, verdict in found.items() if verdict}


def _first_failure(rig: Checker, cases: Iterable[Case]) -> str | None:
    try:
        judgements = (rig.check(case)[0] for case in cases)
        return next((each.verdict for each in judgements if each.fails(strict=False)), None)
    except RigError:
        # A wild write can spoil the runner itself. Such a run does not pass either.
        rig.device.close()
        return "error"


def try_mutants(file: Path, mutants: list[Mutant]) -> list[tuple[Mutant, Kills]]:
    """Leaves out a mutant that does not compile, or that compiles to the original program."""
    results = []
    with tempfile.TemporaryDirectory() as folder:
        workshop = Workshop(file, Path(folder))
        with workshop.started(file.read_text("utf-8")) as rig:
            original = rig.device.provenance["firmware"]
            if failed := workshop.kills(rig):
                sys.exit(f"{file.name} fails as it is: {failed}")
        for mutant in mutants:
            try:
                with workshop.started(mutant.text) as rig:
                    if rig.device.provenance["firmware"] != original:
                        results.append((mutant, kills := workshop.kills(rig)))
                        print(f"{kills.get('full', 'survives'):9}{mutant.key}", flush=True)
            except RigError as error:
                if "did not build" not in str(error):
                    raise
    return results


def report(results: list[tuple[Mutant, Kills]], equivalent: set[str], every: set[str]) -> bool:
    """Prints the scores. Returns whether they meet the goal."""
    counted = [(m, kills) for m, kills in results if kills or m.key not in equivalent]
    print(f"\n{len(results)} mutants, {len(results) - len(counted)} of them equivalent")
    for suite in SUITES:
        verdicts = Counter(kills[suite] for _, kills in counted if suite in kills)
        how = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
        share = verdicts.total() / len(counted)
        print(f"{suite} kills {verdicts.total()} of {len(counted)}: {share:.1%} ({how})")
    for kind, count in Counter(mutant.kind for mutant, _ in counted).items():
        print(f"  {count} are of the kind: {kind}")
    survivors = [mutant.key for mutant, kills in counted if "full" not in kills]
    stale = (equivalent - every) | {m.key for m, _ in counted if m.key in equivalent}
    for key in survivors:
        print(f"survives full: {key}")
    for key in sorted(stale):
        print(f"listed as equivalent, but killed or gone: {key}")
    return len(survivors) <= (1 - GOAL) * len(counted) and not stale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="only mutants with such a key")
    arguments = parser.parse_args()
    mutants = {file: mutants_of(file) for file in kernel_files()}
    results = []
    for file, each in mutants.items():
        if chosen := [mutant for mutant in each if re.search(arguments.only, mutant.key)]:
            results += try_mutants(file, chosen)
    groups = yaml.safe_load(EQUIVALENTS.read_text("utf-8"))
    equivalent = {key for group in groups for key in group["mutants"]}
    every = {mutant.key for each in mutants.values() for mutant in each}
    sys.exit(0 if report(results, equivalent, every) else 1)


if __name__ == "__main__":
    main()

"""A suite as tests: one for each case on each target."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from kernelrig.api import described
from kernelrig.cases.recipes import Recipe
from kernelrig.cases.select import recipes_of
from kernelrig.cases.suite import load_suite
from kernelrig.pytest_plugin.rigs import as_collection_error, expect_known, located, session_rigs
from kernelrig.results.text import printable
from kernelrig.targets.load import load_target


class SuiteFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        return _tests(self, str(self.path))


class NamedSuite(pytest.Collector):
    def collect(self) -> Iterator[pytest.Item]:
        return _tests(self, located(self.name, self.config.invocation_params.dir))


def _tests(parent: pytest.Collector, suite: str) -> Iterator[pytest.Item]:
    rigs = session_rigs(parent.config)
    with as_collection_error():
        loaded = load_suite(suite)
        # Only the recipes are kept, since the large cases would not all fit in memory.
        cases = [
            (case.id, case.op, recipe)
            for recipe in recipes_of(loaded)
            if (case := recipe.make(loaded.operators))
        ]
    rigs.suites.append(suite)
    for target, typed in rigs.typed.items():
        required = {op.casefold() for op in load_target(typed).require}
        for case_id, op, recipe in cases:
            demands = [f"on {target}"]
            demands += [f"for {op} on {target}"] * (op.casefold() in required)
            yield CaseTest.from_parent(
                parent, name=f"{case_id}[{target}]", recipe=recipe, target=target, demands=demands
            )


class CaseTest(pytest.Item):
    # labgrid's plugin, which its package turns on, reads this from every test.
    fixturenames = ()

    def __init__(self, *, recipe: Recipe, target: str, demands: list[str], **node: Any) -> None:
        super().__init__(**node)
        self._recipe, self._target = recipe, target
        self.kernelrig_demands = demands
        """For each of these, some test of the session must be compared."""

    def setup(self) -> None:
        self._rig = session_rigs(self.config).rig(self._target)

    def runtest(self) -> None:
        (result,) = results = self._rig.run_recipe(self._recipe)
        if self._rig.is_users_kernel(result):
            self.kernelrig_demands.append(f"for {result.op} on {self._target}")
        expect_known(results)
        if result.failed:
            pytest.fail(described(result), pytrace=False)
        if not result.compared:
            pytest.skip(printable(result.explanation or ""))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

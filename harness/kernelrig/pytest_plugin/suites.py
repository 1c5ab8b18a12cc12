"""A suite as tests: one for each case on each target."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from kernelrig.api import described
from kernelrig.cases.recipes import Recipe
from kernelrig.cases.select import recipes_of
from kernelrig.cases.suite import load_suite
from kernelrig.errors import RigError
from kernelrig.pytest_plugin.exit_status import CLAIMS
from kernelrig.pytest_plugin.rigs import as_collection_error, expect_known, located, session_rigs
from kernelrig.results.text import printable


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
            (case.id, recipe)
            for recipe in recipes_of(loaded)
            if (case := recipe.make(loaded.operators))
        ]
    rigs.suites.append(suite)
    for target in rigs.targets:
        for case_id, recipe in cases:
            name = f"{case_id}[{target}]"
            yield CaseTest.from_parent(parent, name=name, recipe=recipe, target=target)


class CaseTest(pytest.Item):
    # labgrid's plugin, which its package turns on, reads this from every test.
    fixturenames = ()

    def __init__(self, *, recipe: Recipe, target: str, **node: Any) -> None:
        super().__init__(**node)
        self._recipe, self._target = recipe, target

    def setup(self) -> None:
        self._rig = session_rigs(self.config).rig(self._target)
        self.stash[CLAIMS] = self._rig.claims

    def runtest(self) -> None:
        (result,) = results = self._rig.run_recipe(self._recipe)
        expect_known(results)
        if result.failed:
            pytest.fail(described(result), pytrace=False)
        if result.verdict == "error":
            raise RigError(result.explanation)
        if not result.compared:
            pytest.skip(printable(result.explanation or ""))

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

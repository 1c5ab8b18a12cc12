"""A suite as tests: one for each case on each target."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from kernelrig.api import described
from kernelrig.cases.recipes import Drawn, Recipe, without_case
from kernelrig.cases.select import recipes_of
from kernelrig.cases.suite import load_suite
from kernelrig.errors import RigError
from kernelrig.ops.registry import Operators
from kernelrig.pytest_plugin.exit_status import CLAIMS
from kernelrig.pytest_plugin.rigs import as_collection_error, expect_known, located, session_rigs
from kernelrig.results.text import printable

_MAY_NOT_RUN = ("skip", "skipif", "xfail")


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
        named = ((_id_of(recipe, loaded.operators), recipe) for recipe in recipes_of(loaded))
        cases = [(name, without_case(recipe)) for name, recipe in named if name]
    rigs.suites.append(suite)
    for target in rigs.targets:
        for name, recipe in cases:
            yield CaseTest.from_parent(
                parent, name=f"{name}[{target}]", recipe=recipe, target=target
            )


def _id_of(recipe: Recipe, operators: Operators) -> str | None:
    """None if it gives no case. Most need not be made to tell."""
    if isinstance(recipe, Drawn):
        return recipe.id
    case = recipe.make(operators)
    return case.id if case else None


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
        result = self._rig.run_recipe(self._recipe, self._following())
        assert self.name == f"{result.id}[{self._target}]"
        expect_known([result])
        if result.failed:
            pytest.fail(described(result), pytrace=False)
        if result.verdict == "error":
            raise RigError(result.explanation)
        if not result.compared:
            pytest.skip(printable(result.explanation or ""))

    def _following(self) -> Iterator[Recipe]:
        """Those of the tests that come next, for as long as they are cases on the same target."""
        items = self.session.items
        for item in itertools.islice(items, items.index(self) + 1, None):
            if not isinstance(item, CaseTest) or item._target != self._target:
                return
            if any(mark.name in _MAY_NOT_RUN for mark in item.iter_markers()):
                return
            yield item._recipe

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name

"""The rigs of one pytest process. Each of pytest-xdist's workers has its own."""

import contextlib
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import pytest

from kernelrig.api import Result, Rig
from kernelrig.cases.recipes import Recipe
from kernelrig.errors import InputError
from kernelrig.results.proof import claims, flaws
from kernelrig.results.text import printable
from kernelrig.targets.load import target_name
from kernelrig.workers.crew import Crew


class PytestRig(Rig):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        baseline = self._run.plan.baseline
        self._may_run_ahead = not (self._is_shard or (baseline and baseline.hardware))
        """A worker of pytest-xdist does not know which tests it will get."""
        self._expected: deque[Recipe] = deque()
        self._results: Iterator[Result] = iter(())

    def start(self) -> None:
        if not self._expected or self._crew.error:
            super().start()

    def _started(self) -> Crew:
        self._expected.clear()
        return super()._started()

    def claims(self) -> dict[str, str | None]:
        """What some process of the session must show, each with why this one has not yet."""
        record, tally = self._run.recorder.targets[self.name], self._run.recorder.tallies[self.name]
        found = claims(record, tally, self._asked) if tally.by_op else {}
        found |= {why: why for why in flaws(self._target, tally)}
        return {
            f"{self.name}: {subject}": why and printable(f"{self.name}: {why}")
            for subject, why in found.items()
        }

    def run_recipe(self, recipe: Recipe, following: Iterable[Recipe]) -> Result:
        """`following` are those of the next tests, which the device can so begin at once."""
        if self._expected and self._expected[0] is not recipe:
            # Some plugin runs the tests in an order of its own.
            self._may_run_ahead = False
        if not self._may_run_ahead:
            (result,) = self._run.record(self._started(), [recipe])
            return result
        if not self._expected:
            crew, recipes = self._started(), [recipe, *following]
            self._results = self._run.in_turn(crew, recipes)
            self._expected += recipes
        # Whatever this raises ends the iterator, so the next test must begin anew.
        expected, self._expected = self._expected, deque()
        result = next(self._results)
        expected.popleft()
        self._expected = expected
        return result

    def check(self, *arguments: Any, **options: Any) -> list[Result]:
        __tracebackhide__ = True
        results = super().check(*arguments, **options)
        expect_known(results)
        return results


def expect_known(results: list[Result]) -> None:
    for result in results:
        if result.known:
            pytest.xfail(printable(result.known))


class SessionRigs:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._rigs: dict[str, PytestRig] = {}
        self.suites: list[str] = []
        self.typed: dict[str, str] = {}
        with as_collection_error():
            for typed in dict.fromkeys(self._names("target") or ["sim-m4"]):
                if self.typed.setdefault(name := target_name(typed), typed) != typed:
                    raise InputError(f"two targets are named {name}: give one of them a `name`")
            self._baseline, *others = dict.fromkeys(self._names("baseline") or [""])
            if others:
                raise InputError(f"give one baseline, not {self._baseline} and {others[0]}")
        self.targets = list(self.typed)

    def _names(self, key: str) -> list[str]:
        """A file on the command line is found from where pytest began, and else from its config."""
        config = self._config
        if given := config.getoption(f"kernelrig_{key}"):
            return [located(name, config.invocation_params.dir) for name in given]
        root = config.inipath.parent if config.inipath else config.rootpath
        return [located(name, root) for name in config.getini(f"kernelrig_{key}")]

    def rig(self, name: str) -> PytestRig:
        """Started, so that a target that does not start is a test's error and not its failure."""
        try:
            self._made(name).start()
        except InputError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None
        return self._rigs[name]

    def _made(self, name: str) -> PytestRig:
        if name not in self._rigs:
            config = self._config
            worker = getattr(config, "workerinput", {"workerid": "gw0", "workercount": 1})
            number = int(worker["workerid"].removeprefix("gw")) + 1
            out = config.getoption("kernelrig_out")
            self._rigs[name] = PytestRig(
                self.typed[name],
                shard=(number, worker["workercount"]),
                known=self._names("known"),
                strict=config.getoption("kernelrig_strict"),
                sanitize=config.getoption("kernelrig_sanitize"),
                baseline=self._baseline or None,
                suites=self.suites,
                out=out and config.invocation_params.dir / out / f"{name}-{number}",
                commit=config.getoption("kernelrig_commit"),
            )
        return self._rigs[name]

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        with contextlib.ExitStack() as closing:
            for rig in self._rigs.values():
                closing.callback(rig.close, interrupted=exitstatus == pytest.ExitCode.INTERRUPTED)


_RIGS = pytest.StashKey[SessionRigs]()


def session_rigs(config: pytest.Config) -> SessionRigs:
    if _RIGS not in config.stash:
        config.stash[_RIGS] = SessionRigs(config)
        config.pluginmanager.register(config.stash[_RIGS])
    return config.stash[_RIGS]


def located(name: str, folder: Path) -> str:
    """A test may change the working folder before its rig starts."""
    return str(folder / name) if (folder / name).is_file() else name


@contextlib.contextmanager
def as_collection_error() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise pytest.Collector.CollectError(printable(str(error))) from None

"""A session's exit status: never 0 without evidence, and never 1 if the rig failed.

It reads reports alone, since under pytest-xdist nothing else reaches the controlling process.
"""

from collections.abc import Callable, Generator
from typing import Any

import pytest

from kernelrig.errors import RigError

RIG_FAILED = 3
CLAIMS = pytest.StashKey[Callable[[], dict[str, str | None]]]()
"""For a test that uses a rig. See results/proof.py."""


class ExitStatus:
    def __init__(self) -> None:
        self._unshown: dict[str, str | None] = {}
        self._rig_failed = False

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item, call: pytest.CallInfo[None]
    ) -> Generator[None, Any, Any]:
        report = yield
        if call.excinfo and call.excinfo.errisinstance(RigError) and report.failed:
            from kernelrig.results.text import printable

            report.kernelrig_failed = True
            report.longrepr = printable(f"the rig failed: {call.excinfo.value}")
        if call.when == "call" and CLAIMS in item.stash:
            report.kernelrig_claims = item.stash[CLAIMS]()
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._rig_failed |= hasattr(report, "kernelrig_failed")
        for claim, why in getattr(report, "kernelrig_claims", {}).items():
            self._unshown[claim] = self._unshown.get(claim, why) and why

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for why in filter(None, self._unshown.values()):
            terminalreporter.line(f"kernelrig: {why}", red=True)
        if self._rig_failed:
            terminalreporter.line("kernelrig: the rig failed, which is no kernel's fault", red=True)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        incomplete = self._rig_failed or any(self._unshown.values())
        if incomplete and not is_worker and session.exitstatus in (0, 1):
            session.exitstatus = RIG_FAILED

"""A session's exit status: never 0 if it compared nothing, and never 1 if the rig failed.

It reads reports alone, since under pytest-xdist nothing else reaches the controlling process.
"""

from collections.abc import Generator
from typing import Any

import pytest

from kernelrig.errors import RigError

RIG_FAILED = 3


class ExitStatus:
    def __init__(self) -> None:
        self._compared: dict[str, bool] = {}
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
        if call.when == "call" and (demands := getattr(item, "kernelrig_demands", None)):
            report.kernelrig_demands = demands
        return report

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._rig_failed |= hasattr(report, "kernelrig_failed")
        for demand in getattr(report, "kernelrig_demands", ()):
            compared = not report.skipped or hasattr(report, "wasxfail")
            self._compared[demand] = self._compared.get(demand, False) or compared

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for demand, compared in self._compared.items():
            if not compared:
                terminalreporter.line(f"kernelrig: nothing was compared {demand}", red=True)
        if self._rig_failed:
            terminalreporter.line("kernelrig: the rig failed, which is no kernel's fault", red=True)

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        is_worker = hasattr(session.config, "workerinput")
        incomplete = self._rig_failed or not all(self._compared.values())
        if incomplete and not is_worker and session.exitstatus in (0, 1):
            session.exitstatus = RIG_FAILED

"""The pytest plugin. See docs/ci.md.

pytest imports it in every project, so the rest of kernelrig is imported only when it is asked for.
"""

from collections.abc import Generator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from kernelrig.pytest_plugin.exit_status import CLAIMS, ExitStatus

if TYPE_CHECKING:
    from kernelrig.api import Rig

SUITE_FILES = "test_*.kernelrig.yaml"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("kernelrig")
    for name, metavar, text in (
        ("target", "TARGET", "A shipped target or a YAML file (default: sim-m4)."),
        ("known", "FILE", "Known failures, which become xfails; `shipped` for kernelrig's."),
        ("baseline", "TARGET", "A case that fails in the same way on this target is an xfail."),
    ):
        group.addoption(f"--kernelrig-{name}", action="append", metavar=metavar, help=text)
        parser.addini(f"kernelrig_{name}", text, type="args")
    group.addoption(
        "--kernelrig-suite", action="append", metavar="NAME|FILE", help="Also run this suite."
    )
    group.addoption("--kernelrig-strict", action="store_true", help="Fail what is only close.")
    for option, is_on in ("sanitize", True), ("no-sanitize", False):
        text = f"As `run --{option}`."
        stored = {"action": "store_const", "const": is_on, "dest": "kernelrig_sanitize"}
        group.addoption(f"--kernelrig-{option}", help=text, **stored)
    group.addoption("--kernelrig-out", metavar="DIR", help="Write run folders under DIR.")
    group.addoption("--kernelrig-commit", metavar="REVISION", help="Record this revision there.")


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(ExitStatus())


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if not file_path.match(SUITE_FILES):
        return None
    from kernelrig.pytest_plugin.suites import SuiteFile

    return SuiteFile.from_parent(parent, path=file_path)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(
    collector: pytest.Collector,
) -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    if isinstance(collector, pytest.Session):
        for name in dict.fromkeys(collector.config.getoption("kernelrig_suite") or ()):
            from kernelrig.pytest_plugin.suites import NamedSuite

            report.result.append(NamedSuite.from_parent(collector, name=name, nodeid=name))
    return report


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    if "_kernelrig_target" in metafunc.fixturenames:
        from kernelrig.pytest_plugin.rigs import session_rigs

        if len(targets := session_rigs(metafunc.config).targets) > 1:
            metafunc.parametrize("_kernelrig_target", targets, indirect=True, scope="session")


@pytest.fixture(scope="session")
def _kernelrig_target(request: pytest.FixtureRequest) -> Any:
    return getattr(request, "param", None)


@pytest.fixture
def rig(request: pytest.FixtureRequest, _kernelrig_target: str | None) -> "Rig":
    """A started kernelrig.api.Rig. A test that takes it runs once for each target."""
    from kernelrig.pytest_plugin.rigs import session_rigs

    rigs = session_rigs(request.config)
    started = rigs.rig(_kernelrig_target or rigs.targets[0])
    request.node.stash[CLAIMS] = started.claims
    return started

"""Results as JUnit XML, written as they are read."""

import itertools
from collections.abc import Callable, Iterable, Mapping
from html import escape
from pathlib import Path

from kernelrig.results.record import Result, TargetRecord
from kernelrig.results.tally import Tally
from kernelrig.results.text import printable


def write_junit(
    path: Path,
    targets: Iterable[TargetRecord],
    tallies: Mapping[str, Tally],
    results: Callable[[str], Iterable[Result]],
) -> None:
    """One suite a target. Each problem of the rig is an error, so that no viewer shows green."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        total = sum(sum(tally.seconds) for tally in tallies.values())
        file.write('<?xml version="1.0" encoding="UTF-8"?>\n')
        file.write(_open("testsuites", name="kernelrig", time=f"{total:.3f}") + "\n")
        for target in targets:
            tally = tallies[target.name]
            verdicts = tally.verdicts
            counts = {
                "tests": verdicts.total() + len(target.problems),
                "failures": tally.failed.total(),
                "errors": verdicts["error"] + len(target.problems),
                "skipped": verdicts["skipped"] + verdicts["unchecked"] + tally.known.total(),
                "time": f"{sum(tally.seconds):.3f}",
            }
            file.write(_open("testsuite", name=target.name, **counts) + "\n")
            # Ctrl-C may fall between a result and its time.
            seconds = itertools.chain(tally.seconds, itertools.repeat(0))
            file.writelines(map(_case, results(target.name), seconds))
            for number, problem in enumerate(target.problems, 1):
                head = _open(
                    "testcase", classname=f"{target.name}.rig", name=f"problem {number}", time=0
                )
                file.write(f"{head}{_element('error', problem, message=problem)}</testcase>\n")
            file.write("</testsuite>\n")
        file.write("</testsuites>\n")


def _case(result: Result, seconds: float) -> str:
    message = f"{result.verdict}: {result.explanation}"
    body = ""
    if result.failed or result.verdict == "error":
        params = ", ".join(f"{name}={value}" for name, value in result.params.items())
        tag = "failure" if result.failed else "error"
        body = _element(tag, f"{message}\n{params}", type=result.verdict, message=message)
    elif result.known:
        body = _element("skipped", message, message=f"known failure: {result.known}")
    elif not result.compared:
        body = _element("skipped", "", message=message)
    if result.log:
        body += _element("system-out", result.log)
    group = _value(f"{result.target}.{result.op}")
    names = f'classname="{group}" name="{_value(result.id)}"'
    return f'<testcase {names} time="{seconds:.4f}">{body}</testcase>\n'


def _value(text: str) -> str:
    # A parser would turn these into spaces.
    return escape(printable(text)).replace("\n", "&#10;").replace("\t", "&#9;")


def _open(tag: str, **attributes: object) -> str:
    pairs = (f' {name}="{_value(str(value))}"' for name, value in attributes.items())
    return f"<{tag}{''.join(pairs)}>"


def _element(tag: str, text: str, **attributes: object) -> str:
    return f"{_open(tag, **attributes)}{escape(printable(text))}</{tag}>"

"""kernelrig init"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kernelrig.cli import options
from kernelrig.cli.summary import say
from kernelrig.errors import InputError, spelling


def command(
    folder: Annotated[Path, Argument(metavar="DIR")],
    kernel: Annotated[
        str | None,
        Option("--kernel", metavar="OPERATOR", help="Write a working kernel and its target."),
    ] = None,
    engine: Annotated[
        str | None, Option("--engine", metavar="tflm|builtin", help="tflm unless given.")
    ] = None,
    tflm: Annotated[
        Path | None, Option("--tflm", metavar="DIR", help="The root of your project's TFLM tree.")
    ] = None,
    ops: options.Ops = None,
) -> None:
    """Write a kernel to start from, or the runner's sources for a project of your own."""
    if kernel is not None:
        others = {"--engine": engine, "--tflm": tflm, "--op": ops}
        if given := [name for name, value in others.items() if value]:
            raise InputError(f"{given[0]} has no use with --kernel: leave one out")
        _kernel(folder, kernel)
        return
    engine = spelling(engine or "tflm", ("tflm", "builtin"), "engine")
    if tflm and engine != "tflm":
        raise InputError(f"--tflm has no use with --engine {engine}: leave one out")
    _sources(folder, engine, ops or (), tflm)


def _kernel(folder: Path, name: str) -> None:
    from kernelrig.toolchain.starter import starter_files, starter_operator

    operator = starter_operator(name)
    _write(folder, starter_files(operator))
    target = folder / f"{operator.lower()}.yaml"
    say(f"to check it: kernelrig run -t {target} --op {operator} --dtype int8")
    say(f"to measure it: kernelrig bench -t sim-m4 -t {target} --op {operator}")


def _sources(folder: Path, engine: str, ops: Sequence[str], tflm: Path | None) -> None:
    from kernelrig.toolchain.project import project_files

    if ops and engine == "tflm" and not tflm:
        raise InputError("--op chooses among the operators of your TFLM: give --tflm too")
    _write(folder, project_files(engine, ops, tflm))
    if engine == "builtin":
        say(f"to try them on this computer: kernelrig run -t {folder / 'host.yaml'}")
    elif not (folder / "tflm" / "kr_tflm.h").exists():
        say("the adapter still needs its list of operators: run this again with --tflm DIR")
    say("for a board: fill in port.c and target.yaml, and add CMakeLists.txt to your build")


def _write(folder: Path, files: Mapping[str, bytes]) -> None:
    from kernelrig.toolchain.project import write_project

    fates = write_project(folder, files)
    for name, fate in fates.items():
        if fate == "kept":
            say(f"kept your {name}: delete it and run this again to get kernelrig's")
    say(f"wrote {list(fates.values()).count('written')} files in {folder}")

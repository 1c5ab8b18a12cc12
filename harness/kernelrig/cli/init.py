"""kernelrig init"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from kernelrig.cli import options
from kernelrig.cli.summary import say
from kernelrig.errors import InputError, spelling


def command(
    folder: Annotated[Path, Argument(metavar="DIR")],
    engine: Annotated[str, Option("--engine", metavar="tflm|builtin")] = "tflm",
    tflm: Annotated[
        Path | None, Option("--tflm", metavar="DIR", help="The root of your project's TFLM tree.")
    ] = None,
    ops: options.Ops = None,
) -> None:
    """Write the runner's sources, a port and a target file, for a project of your own."""
    from kernelrig.toolchain.project import project_files, write_project

    engine = spelling(engine, ("tflm", "builtin"), "engine")
    if tflm and engine != "tflm":
        raise InputError(f"--tflm has no use with --engine {engine}: leave one out")
    if ops and engine == "tflm" and not tflm:
        raise InputError("--op chooses among the operators of your TFLM: give --tflm too")
    fates = write_project(folder, project_files(engine, ops or (), tflm))
    for name, fate in fates.items():
        if fate == "kept":
            say(f"kept your {name}: delete it and run this again to get kernelrig's")
    say(f"wrote {list(fates.values()).count('written')} files in {folder}")
    if engine == "builtin":
        say(f"to try them on this computer: kernelrig run -t {folder / 'host.yaml'}")
    elif not (folder / "tflm" / "kr_tflm.h").exists():
        say("the adapter still needs its list of operators: run this again with --tflm DIR")
    say("for a board: fill in port.c and target.yaml, and add CMakeLists.txt to your build")

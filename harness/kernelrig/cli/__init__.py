"""The command line. Each module here with a function `command` is a command of that name.

Modules import the rest of kernelrig inside their functions, so that --help is quick.
"""

import atexit
import gc
import importlib
import io
import os
import pkgutil
import signal
import sys
from typing import Annotated

import typer

import kernelrig
from kernelrig.cli.parsing import StrictCommand
from kernelrig.errors import InputError, RigError


def _version(asked: bool) -> None:
    if asked:
        print(f"kernelrig {kernelrig.__version__}")
        raise typer.Exit


def _kernelrig(
    version: Annotated[
        bool, typer.Option("--version", callback=_version, help="Print the version.")
    ] = False,
) -> None:
    """Verify TFLite Micro kernels on a board or an emulator, bit for bit."""


def application() -> typer.Typer:
    app = typer.Typer(
        callback=_kernelrig,
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for module in pkgutil.iter_modules(__path__):
        if command := getattr(
            importlib.import_module(f"{__name__}.{module.name}"), "command", None
        ):
            app.command(module.name, cls=StrictCommand, short_help=command.__doc__)(command)
    return app


def main() -> None:
    # The references work on small arrays, where idle BLAS threads only take cores from emulators.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Otherwise pydantic reads the entry points of every installed package.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # Cases make many small objects and few cycles.
    gc.set_threshold(50_000)
    # Nor need the libraries' objects be searched for cycles when the process ends.
    atexit.register(gc.freeze)
    for stop in signal.SIGINT, signal.SIGTERM:
        signal.signal(stop, signal.default_int_handler)
    # Under nohup it is ignored, and must stay so.
    if sys.platform != "win32" and signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        application()(prog_name="kernelrig")
    except (InputError, RigError, OSError) as error:
        from kernelrig.files import is_the_rigs
        from kernelrig.results.text import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(3 if is_the_rigs(error) else 2)
    except Exception as error:
        # Python would exit with 1, which says that a kernel failed.
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(3)

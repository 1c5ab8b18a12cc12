"""kernelrig build"""

from typing import Annotated

from typer import Option

from kernelrig.cli.options import DEFAULT_TARGET


def command(
    target: Annotated[
        str,
        Option(
            "--target", "-t", metavar="TARGET", help="A shipped target, chip:NAME or a YAML file."
        ),
    ] = DEFAULT_TARGET,
) -> None:
    """Build a target's firmware and print its path."""
    from kernelrig.targets.load import load_target

    print(load_target(target).build())

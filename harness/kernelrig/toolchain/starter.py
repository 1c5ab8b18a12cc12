"""A working kernel and its target, for a user to start from."""

from kernelrig.errors import InputError, spelling
from kernelrig.shipped import FIRMWARE
from kernelrig.tflite.schema import BUILTIN_CODES

_TEMPLATES = FIRMWARE / "project" / "kernels"
_OUR_KERNELS = FIRMWARE / "engines" / "builtin" / "kernels"
_ARITHMETIC = "// @ARITHMETIC@"
"""Stands for the functions of our own kernel of that name, up to its `prepare`."""


def starter_operator(name: str) -> str:
    served = sorted(path.stem.upper() for path in _TEMPLATES.glob("*.c"))
    if name.strip().upper() in BUILTIN_CODES.keys() - served:
        raise InputError(
            f"there is no kernel to start {name} from: choose from {', '.join(served)}, or see "
            "docs/kernels.md for how to write any other"
        )
    return spelling(name, served, "operator for --kernel")


def starter_files(operator: str) -> dict[str, bytes]:
    source = f"{operator.lower()}.c"
    code = (_TEMPLATES / source).read_text("utf-8")
    if _ARITHMETIC in code:
        ours = (_OUR_KERNELS / source).read_text("utf-8").replace('#include "fixed.h"\n\n', "")
        code = code.replace(_ARITHMETIC, ours.partition("\n\nstatic bool prepare")[0])
    target = (_TEMPLATES / "target.yaml").read_text("utf-8")
    target = target.replace("@FILE@", source).replace("@OPERATOR@", operator)
    return {source: code.encode(), f"{operator.lower()}.yaml": target.encode()}

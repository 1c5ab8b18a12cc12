"""A failed build's cause, and the key of the target file that would mend it."""

import re

from kernelrig.errors import RigError
from kernelrig.toolchain.settings import BuildSettings

_SHOWN_LINES = 12
_C_LIBRARY = ("stdint.h", "string.h", "math.h", "stdio.h", "stdlib.h", "cstdint", "cstddef")


def explain_failure(output: str, settings: BuildSettings) -> RigError:
    lines = output.splitlines()
    first = next((i for i, line in enumerate(lines) if re.search("error|undefined", line)), 0)
    shown = "\n".join(f"  {line[:300]}" for line in lines[first : first + _SHOWN_LINES])
    return RigError(f"the firmware did not build: {_cause(output, settings)}\n{shown}")


def _cause(output: str, settings: BuildSettings) -> str:
    if found := re.search(r"error: '?([\w./+-]+)'?(?:: No such file| file not found)", output):
        if found[1] in _C_LIBRARY:
            return _no_c_library(found[1], settings)
        return f"the header {found[1]} was not found: add the folder that holds it to `include`"
    if re.search(r"region [`']FLASH'", output):
        return (
            f"the image is too large for the flash of {settings.board}: list only the operators "
            "that you need under `operators`"
        )
    if re.search(r"region [`']RAM'", output):
        return f"static data and stack overflow the RAM of {settings.board}: lower `stack`"
    if missing := sorted(set(re.findall(r"undefined [^\n]*?(Register_\w+)", output))):
        return (
            f"the library has no {', '.join(missing)}: check `registrations`, and list operators "
            "that it was built without under `lacks`, or those that it has under `operators`"
        )
    if found := re.search(
        r"(?:multiple definition of|duplicate symbol).{,4}kr_\w*?kernel_(\w+)", output
    ):
        return f"two files define the kernel {found[1]}: keep one of them"
    if found := re.search(r"undefined (?:reference to [`']|symbol: )([^'\n]+)", output):
        return f"nothing defines {found[1]}: add its file to `sources` or `libraries`"
    return "the compiler says"


def _no_c_library(header: str, settings: BuildSettings) -> str:
    if settings.compiler.casefold() == "zig":
        return (
            f"zig has no {header} for a bare chip: set `compiler` to GCC, such as arm-none-eabi-gcc"
        )
    return (
        f"{settings.compiler} has no {header}: install its C library (Debian: "
        "libnewlib-arm-none-eabi and libstdc++-arm-none-eabi-newlib; for RISC-V, "
        "picolibc-riscv64-unknown-elf with `--specs=picolibc.specs` in `flags`)"
    )

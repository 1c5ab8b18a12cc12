"""Whether a library was built for the target's processor.

A linker lets much of this pass, and the first unknown instruction would look like a kernel's crash.
Tags are those of Arm's "Addenda to, and Errata in, the ABI for the Arm Architecture", 3.3.
"""

import re
from pathlib import Path

from kernelrig.errors import RigError
from kernelrig.toolchain.settings import BuildSettings

_ELF_HEADER = re.compile(rb"\x7fELF[\x01\x02]\x01\x01.{9}\x01\x00(..)", re.DOTALL)
_MACHINES = {3: "x86", 40: "32-bit Arm", 62: "x86-64", 94: "Xtensa", 183: "AArch64", 243: "RISC-V"}
_ATTRIBUTES = re.compile(rb"aeabi\x00\x01(.)\x00\x00\x00", re.DOTALL)
_TEXT_TAGS = (4, 5, 32, 67)
_CPU_ARCH, _FP_ARCH, _FP_NUMBER_MODEL, _VFP_ARGS, _MVE_ARCH = 6, 10, 23, 28, 48
# Each can run the code of those before it.
_ARCHITECTURES = {
    11: "Armv6-M",
    12: "Armv6-M",
    10: "Armv7-M",
    13: "Armv7E-M",
    16: "Armv8-M Baseline",
    17: "Armv8-M Mainline",
    21: "Armv8.1-M",
}


def check_libraries(settings: BuildSettings, own_object: Path) -> None:
    """`own_object` was compiled for this target, and shows what the libraries should be."""
    ours = own_object.read_bytes()
    for library in settings.libraries:
        if cause := _conflict(library.read_bytes(), ours, settings.cpu):
            raise RigError(f"{library} {cause}")


def _conflict(library: bytes, ours: bytes, cpu: str) -> str | None:
    rebuild = f"and the target's `cpu` is {cpu}: rebuild it, or extend a target with its `cpu`"
    if (own := _machines(ours)) and (foreign := _machines(library) - own):
        return f"was built for {_MACHINES.get(min(foreign), 'another processor')}, {rebuild}"
    rank = {code: position for position, code in enumerate(_ARCHITECTURES)}
    for mine in _attributes(ours):
        for theirs in _attributes(library):
            if rank.get(theirs.get(_CPU_ARCH, 0), 0) > max(1, rank.get(mine[_CPU_ARCH], len(rank))):
                return f"was built for {_ARCHITECTURES[theirs[_CPU_ARCH]]}, {rebuild}"
            hard = theirs.get(_VFP_ARGS) == 1
            if _FP_NUMBER_MODEL in theirs and hard != (mine.get(_VFP_ARGS) == 1):
                used, wanted = ("soft", "hard") if hard else ("hard", "softfp")
                return (
                    f"was built for the {wanted} float ABI, and the target uses the {used} one: "
                    f"add -mfloat-abi={wanted} to `flags`, with GCC as the `compiler`"
                )
            for tag, unit in ((_MVE_ARCH, "Helium"), (_FP_ARCH, "a later floating-point unit")):
                if theirs.get(tag, 0) > mine.get(tag, 0):
                    return f"was built for {unit}, {rebuild}"
    return None


def _machines(objects: bytes) -> set[int]:
    return {int.from_bytes(code, "little") for code in _ELF_HEADER.findall(objects)}


def _attributes(objects: bytes) -> list[dict[int, int]]:
    """The distinct sets of build attributes in an object file or an archive of them."""
    found = _ATTRIBUTES.finditer(objects)
    blocks = dict.fromkeys(objects[each.end() : each.end() + each[1][0] - 5] for each in found)
    return [_parsed(block) for block in blocks]


def _parsed(block: bytes) -> dict[int, int]:
    values = {}
    while len(block) >= 2:
        if block[0] in _TEXT_TAGS:
            block = block[1:].partition(b"\0")[2]
        else:
            values[block[0]], block = block[1], block[2:]
    return values

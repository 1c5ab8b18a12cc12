"""Whether a library was built for the target's processor.

A linker lets much of this pass, and the first unknown instruction would look like a kernel's crash.
Tags are those of Arm's "Addenda to, and Errata in, the ABI for the Arm Architecture", 3.3.
"""

from pathlib import Path

from kernelrig.binary.elf import Elf
from kernelrig.binary.object_files import objects_in
from kernelrig.errors import RigError
from kernelrig.toolchain.settings import BuildSettings

_MACHINES = {3: "x86", 40: "32-bit Arm", 62: "x86-64", 94: "Xtensa", 183: "AArch64", 243: "RISC-V"}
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
    (ours,) = objects_in(own_object, own_object)
    for library in settings.libraries:
        for member in objects_in(library, library):
            if ours.elf and member.elf and (cause := _conflict(member.elf, ours.elf, settings.cpu)):
                raise RigError(f"{library} {cause}")


def _conflict(member: Elf, ours: Elf, cpu: str) -> str | None:
    rebuild = f"and the target's `cpu` is {cpu}: rebuild it, or extend a target with its `cpu`"
    if member.machine != ours.machine:
        return f"was built for {_MACHINES.get(member.machine, 'another processor')}, {rebuild}"
    mine, theirs = ours.arm_attributes, member.arm_attributes
    if not mine:
        return None
    rank = {code: position for position, code in enumerate(_ARCHITECTURES)}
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

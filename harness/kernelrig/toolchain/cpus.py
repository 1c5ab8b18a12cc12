"""How each compiler is told of each processor."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cpu:
    arch: str | None
    """The folder under firmware/arch; None for a program of the host."""
    zig: str = ""
    gcc: str = ""


def _cortex_m(name: str, zig_fpu: str | None = None, gcc_fpu: str = "auto") -> Cpu:
    soft = zig_fpu is None
    return Cpu(
        "cortex-m",
        f"-target thumb-freestanding-eabi{'' if soft else 'hf'} -mcpu=cortex_{name}{zig_fpu or ''}",
        f"-mthumb -mcpu=cortex-{name} -mfloat-abi={'soft' if soft else f'hard -mfpu={gcc_fpu}'}",
    )


CPUS = {
    "host": Cpu(None),
    "cortex-m0": _cortex_m("m0"),
    "cortex-m4": _cortex_m("m4", "+vfp4d16sp", "fpv4-sp-d16"),
    "cortex-m7": _cortex_m("m7", "+fp_armv8d16", "fpv5-d16"),
    "cortex-m33": _cortex_m("m33", "+dsp+fp_armv8d16sp", "fpv5-sp-d16"),
    "cortex-m55": _cortex_m("m55", "+mve_fp+fp_armv8d16"),
    "rv32imac": Cpu(
        "riscv",
        "-target riscv32-freestanding-none -mcpu=generic_rv32+m+a+c",
        "-march=rv32imac -mabi=ilp32",
    ),
}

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
    "cortex-m4": _cortex_m("m4", "+vfp4d16sp", "fpv4-sp-d16"),
}

"""A runner's fault report, in words."""

from collections.abc import Callable
from dataclasses import dataclass

from kernelrig.errors import RigError

_ABORT, _CORTEX_M, _RISCV = range(3)
_PHASES = {1: "while loading the model", 2: "in the reset before step {}", 3: "in step {}"}

# Bits of CFSR, from the Armv7-M Architecture Reference Manual, B3.2.15. The first that is set wins.
_STACK_OVERFLOW = "stack overflow (the target's `stack` sets its size)"
_CFSR = {
    4: _STACK_OVERFLOW,
    12: _STACK_OVERFLOW,
    20: _STACK_OVERFLOW,
    0: "jump to memory that may not be executed",
    1: "access to protected memory",
    8: "jump to an address with no memory",
    9: "bus error",
    10: "bus error, some instructions earlier",
    16: "undefined instruction",
    17: "jump to an address that is not Thumb code",
    19: "floating-point or vector instruction on a core that lacks it",
    24: "unaligned access",
    25: "division by zero",
}
_CFSR_ADDRESS_VALID = 1 << 7 | 1 << 15
# mcause, from the RISC-V Privileged Architecture, 3.1.15.
_MCAUSE = (
    *("misaligned jump", "jump to an address with no memory", "illegal instruction", "breakpoint"),
    *("unaligned read", "read fault", "unaligned write", "write fault"),
)
_MCAUSE_STACK = 24  # the first that is left for custom use: the trap handler sends it


@dataclass(frozen=True)
class Fault:
    kind: int
    pc: int
    return_address: int
    cause: int
    address: int
    phase: int
    step: int

    @property
    def in_engine(self) -> bool:
        return self.phase in _PHASES

    def describe(self, locate: Callable[[int], str | None]) -> str:
        """`locate` names the function and line at an address, if it can."""
        text = self._cause()
        if self.pc:
            place = locate(self.pc)
            text += f" in {place}" if place else f" at pc 0x{self.pc:08x}"
        # The return address is a sure guide only in a leaf such as memcpy, where it is most needed.
        if self.return_address and not (self.pc and ":" in (locate(self.pc) or "")):
            caller = locate((self.return_address & ~1) - 1)
            text += f", called from {caller or f'0x{self.return_address:08x}'}"
        return f"{text}, {_PHASES.get(self.phase, 'between cases').format(self.step)}"

    def _cause(self) -> str:
        address = f" at address 0x{self.address:08x}"
        if self.kind == _CORTEX_M:
            cause = next((text for bit, text in _CFSR.items() if self.cause >> bit & 1), None)
            valid = self.cause & _CFSR_ADDRESS_VALID and cause != _STACK_OVERFLOW
            return "hard fault" + (f": {cause}" if cause else "") + (address if valid else "")
        if self.kind == _RISCV:
            if self.cause == _MCAUSE_STACK:
                return f"trap: {_STACK_OVERFLOW}"
            cause = _MCAUSE[self.cause] if self.cause < len(_MCAUSE) else f"mcause {self.cause}"
            return f"trap: {cause}" + (address if 4 <= self.cause <= 7 else "")
        return "abort or failed assertion"


class FaultError(RigError):
    def __init__(self, fault: Fault) -> None:
        super().__init__(f"the runner faulted: {fault.describe(lambda address: None)}")
        self.fault = fault

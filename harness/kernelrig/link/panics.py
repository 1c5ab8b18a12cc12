"""Reads a fault from what ESP-IDF prints when it panics, on Xtensa and on RISC-V.

The wording is that of components/esp_system/panic.c and its port/arch folders in ESP-IDF 5.5.
"""

import re
from dataclasses import replace
from pathlib import PureWindowsPath

from kernelrig.link.faults import PHASES, FaultError
from kernelrig.outcome import ABORTED, STACK_OVERFLOW, UNALIGNED, Fault, Site

_WORD = "([0-9a-f]{1,8})"
# The application of `kernelrig init --for esp-idf` prints this first.
_PROGRESS = re.compile(rf"kernelrig: phase {_WORD} step {_WORD}\r?\n")
_EXCEPTION = re.compile(r"Guru Meditation Error: Core +\d+ panic'ed \(([\w -]{1,60})\)", re.ASCII)
_REGISTER = re.compile(rf"\b(PC|A0|EXCVADDR|MEPC|RA|MTVAL) *: 0x{_WORD}\s")
_ABORT = re.compile(rf"(?:abort\(\) was called at PC|assert failed:) 0x{_WORD}\s")
_ASSERTION = re.compile(r"assert failed: ([ -~]{1,200}?) ([!-~]{1,200}):(\d{1,7}) \(")
_OVERFLOW = re.compile(
    r"\*\*\*ERROR\*\*\* A stack overflow in task|Stack canary watchpoint triggered"
    r"|panic'ed \(Stack protection fault\)"
)
_MISALIGNED = dict(
    zip(
        ("LoadStoreAlignment", "Load address misaligned", "Store address misaligned"),
        UNALIGNED,
        strict=True,
    )
)


def panic_in(text: str) -> Fault | None:
    """None if `text` shows no panic. Raises FaultError for one that came between cases.

    Its phase is None if the firmware does not print it.
    """
    progress = _PROGRESS.search(text)
    fault = _first_panic(text[progress.end() :] if progress else text)
    if not progress:
        return fault
    phase, step = (int(number, 16) for number in progress.groups())
    fault = replace(fault or _aborted(None), phase=PHASES.get(phase), step=step)
    if fault.phase is None:
        raise FaultError(fault)
    return fault


def _first_panic(text: str) -> Fault | None:
    overflowed = _OVERFLOW.search(text)
    if found := _EXCEPTION.search(text):
        fault = _exception(found[1], text[found.end() :])
        return replace(fault, reason=STACK_OVERFLOW, address=None) if overflowed else fault
    if overflowed:
        # FreeRTOS noticed it when it switched tasks, far from the code that did it.
        return Fault("panic", STACK_OVERFLOW, None, None, None, None, 0)
    if found := _ABORT.search(text):
        # It is 3 or 4 bytes before the return address, and a call may be only 2 bytes long.
        return _aborted(Site(int(found[1], 16) + 2))
    if found := _ASSERTION.search(text):
        return _aborted(Site(0, found[1], None, PureWindowsPath(found[2]).name, int(found[3])))
    return None


def _aborted(site: Site | None) -> Fault:
    return Fault(ABORTED, None, None, site, None, None, 0)


def _exception(cause: str, rest: str) -> Fault:
    """The first dump of registers is that of the core that panicked. The other core's follows."""
    dumps = rest.split("register dump:", 2)
    found = _REGISTER.findall(dumps[1] if len(dumps) > 1 else "")
    registers = {name: int(value, 16) for name, value in found}
    if "MEPC" in registers:
        pc, back, accessed = (registers.get(name) for name in ("MEPC", "RA", "MTVAL"))
    else:
        pc, back, accessed = (registers.get(name) for name in ("PC", "A0", "EXCVADDR"))
        # Xtensa keeps the size of the caller's window in the top two bits of a return address.
        back = back and back & 0x3FFFFFFF | 0x40000000
    address = accessed if cause.startswith(("Load", "Store")) else None
    site, caller = (Site(each) if each else None for each in (pc, back))
    return Fault("panic", _MISALIGNED.get(cause, cause), address, site, caller, None, 0)

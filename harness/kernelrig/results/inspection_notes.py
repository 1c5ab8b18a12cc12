"""What a run's closer checks did and did not cover, for its notes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from kernelrig.results.tally import Tally
from kernelrig.results.text import plural
from kernelrig.targets.emulator_target import EmulatorTarget
from kernelrig.targets.firmware_target import FirmwareTarget
from kernelrig.targets.target import BaseTarget
from kernelrig.toolchain.compiler import cached_file
from kernelrig.toolchain.cpus import CPUS
from kernelrig.toolchain.settings import BuildSettings

_GCOV_FLAG = re.compile(r"--?coverage|-fprofile-(arcs|instr-generate.*)|-ftest-coverage")
# By core. Where QEMU lacks one, another that runs all of its code.
_EMULATORS = {core: f"qemu-{core}" for core in ("m0", "m3", "m4", "m7", "m33", "m55")}
_EMULATORS |= {"m0plus": "qemu-m0", "m23": "qemu-m33", "m85": "qemu-m55", "rv32imac": "qemu-rv32"}
_NOT_TRAPPED = {
    "unicorn": "sim-m4 lets an unaligned LDRD, LDM or VLDR through, where qemu-m4 and a chip fault",
    "cortex-m55": "QEMU lets an unaligned Helium load or store through, where a Cortex-M55 faults",
    "rv32imac": "QEMU lets every unaligned access through, where many RISC-V cores fault",
    "host": "this machine lets unaligned accesses through, unless UBSan is on",
    "renode": "Renode may let an unaligned access through that the chip traps",
}


def inspection_notes(target: BaseTarget, tally: Tally) -> Iterator[str]:
    inspection = target.inspection
    if isinstance(target, FirmwareTarget):
        for flag in filter(_GCOV_FLAG.fullmatch, target.flags):
            yield (
                f"`flags` has {flag}, whose counts never leave the device. Leave it out, and give "
                "`kernelrig run` the option --coverage."
            )
    if inspection.watches:
        yield from _checks_that_were_off(target, tally)
    if tally.allowed_reads:
        lead = "`reads_past` allowed reads past a buffer's end, of up to:"
        places = (
            f"{plural(n, 'byte')} {place}" for place, n in sorted(tally.allowed_reads.items())
        )
        yield "\n  ".join((lead, *places))
    if (
        tally.checks["alignment"]
        and inspection.alignment
        and isinstance(target, FirmwareTarget)
        and not target.hardware
    ):
        gap = _NOT_TRAPPED.get(target.kind) or _NOT_TRAPPED.get(target.cpu)
        lead = f"Tensors lay at multiples of {plural(inspection.alignment, 'byte')}"
        yield f"{lead}, but {gap}." if gap else f"{lead}."


def _checks_that_were_off(target: BaseTarget, tally: Tally) -> Iterator[str]:
    if not tally.passed:
        return
    if not (isinstance(target, EmulatorTarget) and target.has_instrument):
        if not tally.checks["accesses"]:
            how = "a QEMU with plugins" if target.kind == "qemu" else "an emulator such as QEMU"
            yield f"Reads and writes were not watched, which needs {how}: guard bands were on."
    elif with_subgraphs := tally.unwatched["subgraphs"]:
        yield (
            f"Accesses were not watched in {plural(with_subgraphs, 'passing case')}: the "
            "sanitizer leaves out models that call subgraphs."
        )
    if tally.unwatched["room"]:
        yield (
            f"{plural(tally.unwatched['room'], 'passing case')} fitted only without the memory "
            "that the sanitizer takes, and got only the other checks."
        )
    if tally.unwatched["time"]:
        yield (
            f"{plural(tally.unwatched['time'], 'passing case')} ended within the target's "
            "`timeout` only without the sanitizer, and got only the other checks."
        )
    is_explained = tally.unwatched["room"] or tally.unwatched["time"]
    if target.kind != "native" and not tally.checks["registers"] and not is_explained:
        yield (
            "Registers were not checked. That needs a Cortex-M or RV32 core, and a runner and an "
            "engine from this version of kernelrig: if yours are older, run `init` and flash again."
        )


def emulated_twin(target: BaseTarget) -> Path | None:
    """For a board whose firmware kernelrig builds: a target file with the same code in QEMU."""
    if not isinstance(target, FirmwareTarget) or isinstance(target, EmulatorTarget):
        return None
    cpu = target.known_cpu
    if not (emulator := cpu and _EMULATORS.get(CPUS[cpu].core or cpu)):
        return None
    names = {*BuildSettings.model_fields, "reads_past", "alignment"} - {"board", "cpu"}
    keys = target.model_dump(mode="json", include=names, exclude_defaults=True)
    keys |= {"extends": emulator, "cpu": cpu, "arithmetic": [*target.arithmetic]}
    keys["lacks"] = [*target.left_out]
    return cached_file(f"{target.name}-in-qemu.yaml", json.dumps(keys, indent=1).encode())

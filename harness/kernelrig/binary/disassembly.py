"""Instructions as text."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import capstone

from kernelrig.binary.extensions import extension_at
from kernelrig.binary.machine_code import MachineCode
from kernelrig.errors import RigError

OBJDUMP = "arm-none-eabi-objdump"
"""Capstone 5 does not know Armv8.1-M, so the Cortex-M55's code needs this."""
_OBJDUMP_LINE = re.compile(r"^ *([0-9a-f]+):\t(.*?)(?:\s[@;].*| <.*)?$", re.MULTILINE)


def needs_objdump(cpu: str) -> bool:
    return cpu in ("cortex-m52", "cortex-m55", "cortex-m85")


def disassembled(elf: Path, code: MachineCode, cpu: str, addresses: Sequence[int]) -> list[str]:
    """`addresses` rise. An instruction that cannot be decoded is given by its bytes."""
    if needs_objdump(cpu) and (program := shutil.which(OBJDUMP)):
        texts = _by_objdump(program, elf, addresses[0], addresses[-1] + code.size(addresses[-1]))
    else:
        texts = _by_capstone(code, addresses, has_helium=needs_objdump(cpu))
    return [" ".join(texts.get(at, _encoding(code, at)).split()) for at in addresses]


def _encoding(code: MachineCode, address: int) -> str:
    halfwords = code.halfwords(address)[: code.size(address) // 2]
    return ".short " + ", ".join(f"{each:#06x}" for each in halfwords)


def _by_objdump(program: str, elf: Path, start: int, end: int) -> dict[int, str]:
    span = f"--start-address={start}", f"--stop-address={end}"
    command = [program, "-d", "-marmv8.1-m.main", "--no-show-raw-insn", *span, str(elf)]
    done = subprocess.run(command, capture_output=True, errors="replace")
    if done.returncode:
        raise RigError(f"{OBJDUMP} failed: {done.stderr.strip()}")
    return {int(address, 16): text for address, text in _OBJDUMP_LINE.findall(done.stdout)}


def _by_capstone(code: MachineCode, addresses: Sequence[int], has_helium: bool) -> dict[int, str]:
    if code.is_riscv:
        decoder = capstone.Cs(
            capstone.CS_ARCH_RISCV, capstone.CS_MODE_RISCV32 | capstone.CS_MODE_RISCVC
        )
    else:
        modes = capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS | capstone.CS_MODE_V8
        decoder = capstone.Cs(capstone.CS_ARCH_ARM, modes)
    # In stretches, since an IT instruction changes the names of those that follow it.
    stretches: list[list[int]] = []
    for address in addresses:
        if has_helium and _is_new(code, address):
            continue
        if stretches and stretches[-1][1] == address:
            stretches[-1][1] += code.size(address)
        else:
            stretches.append([address, address + code.size(address)])
    return {
        address: f"{name} {operands}"
        for start, end in stretches
        for address, _, name, operands in decoder.disasm_lite(
            code.elf.read(start, end - start), start
        )
    }


def _is_new(code: MachineCode, address: int) -> bool:
    """Armv8.1-M gives new meanings to these encodings, which Capstone would misread."""
    first, second = code.halfwords(address)
    is_loop = first >> 11 == 0x1E and second >> 14 == 3 and not second & 0x1000
    is_select_or_long_shift = first >> 4 == 0xEA5 and (second >> 15 or second & 13 == 13)
    return extension_at(code, address) == "vector" or is_loop or bool(is_select_or_long_shift)

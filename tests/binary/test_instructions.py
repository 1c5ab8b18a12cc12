"""Our few facts about each instruction, against a real disassembler."""

import re
import subprocess

import pytest

from kernelrig.coverage.code_map import code_map
from kernelrig.targets.load import load_target
from rig import write_yaml

_CONDITION = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)"
_BRANCH = re.compile(
    rf"(b|bx){_CONDITION}(\.[nw])?\s|cbn?z|(le|letp|wls|wlstp)\b|(pop|ldmia|ldr){_CONDITION}.*(\tpc,|pc}})"
    r"|b(eq|ne|lt|ge|gt|le)[uz]?\s"
)


@pytest.mark.parametrize(
    ("extends", "keys", "objdump"),
    [
        ("qemu-m4", {"compiler": "arm-none-eabi-gcc"}, "arm-none-eabi-objdump"),
        ("qemu-m55", {}, "arm-none-eabi-objdump -m armv8.1-m.main"),
        ("qemu-rv32", {}, "riscv64-unknown-elf-objdump"),
    ],
)
def test_instructions_and_branches_are_those_that_objdump_finds(tmp_path, extends, keys, objdump):
    elf = load_target(str(write_yaml(tmp_path / "t.yaml", extends=extends, **keys))).build()
    listing = subprocess.check_output(
        [*objdump.split(), "-d", "--no-show-raw-insn", elf], text=True
    )
    theirs = {
        int(at, 16): text
        for at, text in re.findall(r"^ *([0-9a-f]+):\t(.*)", listing, re.MULTILINE)
    }
    functions = code_map(elf, (), ()).functions
    assert len(functions) > 20 and not {"kr_serve", "memcpy"} & {each.name for each in functions}
    for function in functions:
        first, last = function.instructions[0].address, function.instructions[-1].address
        expected = {
            at: bool(_BRANCH.match(text))
            for at in range(first, last + 1, 2)
            if (text := theirs.get(at)) and not re.match(r"\.|nop|unimp", text)
        }
        assert {each.address: each.is_branch for each in function.instructions} == expected

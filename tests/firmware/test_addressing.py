"""What the instrument works out from an instruction, against what unicorn then touches."""

import ctypes
import itertools
import random
import struct

import pytest
import unicorn as uc
from unicorn import arm_const as arm

from kernelrig.shipped import FIRMWARE
from kernelrig.toolchain.compiler import find_compiler
from rig import beyond_ci

CODE, DATA, MEMORY = 0x10000, 0x200000, 0x2000000
NO_INDEX = 16
REGISTERS = [getattr(arm, f"UC_ARM_REG_R{number}") for number in range(16)]


class Addressing(ctypes.Structure):
    _fields_ = (
        ("offset", ctypes.c_int16),
        *((name, ctypes.c_uint8) for name in ("base", "index", "shift", "bytes", "count")),
        ("is_write", ctypes.c_bool),
    )

    def touched(self, registers):
        start = registers[self.base] + self.offset
        start += 0 if self.index == NO_INDEX else registers[self.index] << self.shift
        return {(at, self.is_write) for at in range(start, start + self.count * self.bytes)}


@pytest.fixture(scope="module")
def addressing_of():
    reads = sorted((FIRMWARE / "instrument").glob("addressing.[ch]"))
    arguments = ["-shared", "-O2", str(reads[0])]
    library = find_compiler("zig").link_once("addressing.so", arguments, reads)
    function = ctypes.CDLL(str(library)).kr_addressing_of
    function.restype, function.argtypes = Addressing, (ctypes.c_uint32, ctypes.c_uint32)
    return function


class OneStep:
    def __init__(self):
        self.cpu = uc.Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB)
        self.cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self.cpu.mem_map(0, MEMORY)
        self.cpu.hook_add(uc.UC_HOOK_MEM_READ | uc.UC_HOOK_MEM_WRITE, self._note)
        self.at_start, self.seen = self.cpu.context_save(), set()

    def _note(self, cpu, kind, address, size, *_):
        self.seen |= {(at, kind == uc.UC_MEM_WRITE) for at in range(address, address + size)}

    def _step(self, code, registers):
        self.seen = set()
        self.cpu.mem_write(registers[15], struct.pack("<I", code))
        self.cpu.ctl_remove_cache(registers[15], registers[15] + 4)
        self.cpu.reg_write_batch(list(zip(REGISTERS[:15], registers, strict=False)))
        self.cpu.emu_start(registers[15] | 1, 0xFFFFFFFE, count=1)

    def touched(self, code, registers):
        """None for an instruction that traps before it touches anything."""
        self.cpu.context_restore(self.at_start)
        is_exclusive_store = code & 0xFF70 == 0xE840
        try:
            if is_exclusive_store:
                # It stores only after its own kind of load.
                self._step(code | 0x10 | (0x0F0F if code & 0x80 else 0x0F00) << 16, registers)
            self._step(code, registers)
        except uc.UcError:
            return self.seen or None
        # To store exclusively, unicorn first reads what is there.
        return {each for each in self.seen if each[1] or not is_exclusive_store}


def is_it(code):
    """Unicorn cannot stop after IT."""
    return code & 0xFF00 == 0xBF00 and code & 15


def is_not_of_this_core(code):
    """What unicorn runs though no assembler gives it to an M4."""
    first, second = code & 0xFFFF, code >> 16
    is_single, has_twelve_bits = first >> 9 == 0x7C, first & 0x80
    is_indexed = (is_single and not (has_twelve_bits or second & 0x800)) or first >> 4 == 0xE8D
    return any(
        (
            first & 0xFF10 == 0xF900,  # Advanced SIMD
            is_single and first & 0x1F == 0x0F,  # a store to a literal
            is_indexed and second & 0xCF == 15,  # pc as the index
            is_single and first & 0xD0 == 0x10 and second >> 8 in (0xF9, 0xFB, 0xFD, 0xFE, 0xFF),
        )
    )


def encodings(draw, count):
    """Most are from the groups that touch memory, and have the fixed bits of their rarer forms."""
    seconds = [(0xFFFF, 0), (0xF03F, 0), (0xFF00, 0), (0xF1FF, 0x0A00), (0xF10F, 0x0A00)]
    seconds += [(0x001F, 0xF000), (0xF01F, 0x0F40), (0xF010, 0x0F4F), (0xF0FF, 0x0F00)]
    for _ in range(count):
        yield draw.randrange(0xE800)
        yield draw.randrange(0xE800, 0x10000) | draw.getrandbits(16) << 16
        for group in 0xE800, 0xEC00, 0xF800:
            free, fixed = draw.choice(seconds)
            yield group | draw.getrandbits(9) | (draw.getrandbits(16) & free | fixed) << 16
        free, fixed = draw.choice(seconds[-4:])
        yield 0xE840 | draw.getrandbits(8) & 0x9F | (draw.getrandbits(16) & free | fixed) << 16


@pytest.mark.parametrize("count", [1500, beyond_ci(150_000)])
def test_each_instruction_touches_what_was_worked_out(addressing_of, count):
    draw, core, forms = random.Random(count), OneStep(), set()
    for code in itertools.filterfalse(is_it, encodings(draw, count)):
        registers = [DATA + 4 * draw.randrange(1 << 16) for _ in range(15)]
        registers.append(CODE + 2 * draw.randrange(256))
        if (seen := core.touched(code, registers)) is None:
            continue
        found = addressing_of(registers[15], code)
        halves = f"{code & 0xFFFF:04x} {code >> 16:04x}"
        if found.count and not found.bytes:
            assert is_not_of_this_core(code), halves
            continue
        assert found.touched(registers) == seen, halves
        if seen:
            forms.add((found.bytes, found.count > 1, found.is_write, found.index == NO_INDEX))
    # Three sizes with an index and without, and several words, each to load and to store.
    either = False, True
    assert forms >= {*itertools.product((1, 2, 4), [False], either, either)}
    assert forms >= {*itertools.product([4], [True], either, [True])}

"""Our reader of ELF against pyelftools, and the one name that a function has everywhere."""

import random

import pytest
from elftools.elf.elffile import ELFFile

from kernelrig.binary.elf import Elf, read_elf
from kernelrig.binary.sites import site_and_caller
from kernelrig.binary.source_frames import frames_at
from kernelrig.errors import InputError
from kernelrig.judge.ways import Way, parse_place
from kernelrig.targets.load import load_target
from kernelrig.toolchain.compiler import find_compiler
from kernelrig.toolchain.cpus import CPUS

_CPP = """namespace lib { namespace ops {
template <typename T> inline __attribute__((always_inline)) void Put(volatile T *to) { *to = 7; }
void Eval(volatile int *to) { Put(to); }
} }
extern "C" void _start() { lib::ops::Eval((volatile int *)64); }
"""


@pytest.mark.parametrize("target", ["qemu-m4", "qemu-rv32", "native"])
def test_sections_segments_and_symbols_are_those_of_pyelftools(target):
    ours = read_elf(path := load_target(target).build())
    with path.open("rb") as file:
        theirs = ELFFile(file)
        loaded = [s for s in theirs.iter_sections() if s["sh_flags"] & 2 and s["sh_size"]]
        assert [(ours.name_of(s), s.address, s.size) for s in ours.sections] == [
            (s.name, s["sh_addr"], s["sh_size"]) for s in loaded
        ]
        segments = (s for s in theirs.iter_segments("PT_LOAD") if s["p_filesz"])
        assert ours.segments == [(s["p_paddr"], s["p_offset"], s["p_filesz"]) for s in segments]
        symbols = theirs.get_section_by_name(".symtab").iter_symbols()
        assert [(s.name, s.address >> 1, s.size) for s in ours.symbols] == [
            (s.name, s["st_value"] >> 1, s["st_size"])
            for s in symbols
            if s.name and s["st_shndx"] != "SHN_UNDEF"
        ]
        notes = (n for s in theirs.iter_sections("SHT_NOTE") for n in s.iter_notes())
        ids = [note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"]
        assert [ours.build_id] == (ids or [""])


def test_a_damaged_file_is_refused_or_read_and_never_crashes_the_reader():
    whole, chance, refused = load_target("qemu-m4").build().read_bytes(), random.Random(0), 0
    for _ in range(300):
        content = bytearray(whole[: chance.choice([len(whole), chance.randrange(len(whole))])])
        for _ in range(4):
            # The header and the table of sections are at the two ends.
            content[chance.randrange(-1000, 52) % len(content)] = chance.randrange(256)
        try:
            elf = Elf(bytes(content), "a.elf")
            _ = elf.symbols, elf.global_symbols, elf.build_id, elf.arm_attributes, elf.program
            _ = [*map(elf.name_of, elf.sections)]
        except InputError as error:
            refused += str(error).startswith("a.elf is")
    assert 100 < refused < 300


@pytest.mark.parametrize("name", ["zig", "arm-none-eabi-gcc"])
def test_a_fault_and_a_profile_name_a_function_alike(name, tmp_path):
    (tmp_path / "a.cc").write_text(_CPP)
    compiler, cpu = find_compiler(name), CPUS["cortex-m4"]
    flags = [*(cpu.zig if compiler.is_zig else cpu.gcc).split(), "-O1", "-g", "-fno-inline"]
    flags += ["-nostdlib", "-fno-exceptions", "-fno-unwind-tables"]
    compiler.run([*flags, str(tmp_path / "a.cc"), "-o", str(path := tmp_path / "a.elf")])
    start = (elf := read_elf(path)).named["_ZN3lib3ops4EvalEPVi"]
    frames = frames_at(elf, range(start.address, start.address + start.size, 2))
    address, (outer, inner) = next(each for each in frames.items() if len(each[1]) == 2)
    site, caller = site_and_caller(path, address, None)
    assert (outer.function, inner.function) == ("lib::ops::Eval", "lib::ops::Put")
    assert (site.function, site.line, site.inlined_in) == (inner.function, 2, outer.function)
    assert (caller.function, caller.file, caller.line) == (outer.function, "a.cc", 3)
    assert site_and_caller(path, 0x7000_0000, None)[0].function is None
    assert site_and_caller(tmp_path / "a.cc", address, None)[0].function is None


@pytest.mark.parametrize("typed", ["Eval", "lib::ops::Eval", "_ZN3lib3ops4EvalEPVi"])
def test_a_place_may_be_written_as_any_release_printed_it(typed):
    place = parse_place(f"write in {typed}")
    assert place.has(Way("memory", "write", ("Eval",)))
    assert not place.has(Way("memory", "write", ("EvalInt8",)))

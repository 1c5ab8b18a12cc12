"""ESP-IDF's panic text, laid out as its sources print it."""

import random
import subprocess
from contextlib import closing

import pytest
from elftools.elf.elffile import ELFFile

from cable import Cable
from devices import detail, ending, run_one
from kernelrig.binary.sites import located
from kernelrig.errors import RigError
from kernelrig.link.panics import panic_in
from kernelrig.outcome import STACK_OVERFLOW, Restart, Site
from kernelrig.targets.load import load_target
from rig import ROOT, write_yaml
from wired import copying, is_right, small_board

XTENSA = ("PC", "PS", *(f"A{i}" for i in range(16)), "SAR", "EXCCAUSE", "EXCVADDR", "LBEG")
RISCV = ("MEPC", "RA", "SP", "GP", "S0/FP", "A0", "A1", "MSTATUS", "MCAUSE", "MTVAL", "MHARTID")
STACK_MEMORY = "\r\nStack memory:\r\n" + f"3fc8f0a0: {' '.join(['0x42001234'] * 8)}\r\n" * 32
END = "\r\n\r\nELF file SHA256: 5a1b2c3d4\r\n\r\nRebooting...\r\n"
RESET = ["sh", "-c", "touch reset; while [ -e reset ]; do sleep 0.01; done"]


def dump(names, core=0, **values):
    cells = [f"{name:8}: 0x{values.get(name, 0x3FC80000):08x}  " for name in names]
    rows = ("".join(cells[i : i + 4]) for i in range(0, len(cells), 4))
    return "\r\n".join([f"Core  {core} register dump:", *rows, ""])


def guru(cause, registers, details=""):
    return f"Guru Meditation Error: Core  0 panic'ed ({cause}). \r\n{details}\r\n{registers}{END}"


def progress(phase, step=0):
    return f"\r\nkernelrig: phase {phase:08x} step {step:08x}\r\n"


def test_xtensa_gives_the_core_that_panicked_and_a_return_address_without_its_window():
    ours = dump(XTENSA, PC=0x42008A31, A0=0x82007F10, EXCVADDR=0x14)
    other = dump(XTENSA, core=1, PC=0x40378000, A0=0x80377000, EXCVADDR=0)
    fault = panic_in(progress(3, 17) + guru("LoadProhibited", ours + other))
    assert (fault.reason, fault.address, fault.phase, fault.step) == (
        "LoadProhibited",
        20,
        "invoke",
        17,
    )
    assert (fault.site, fault.caller) == (Site(0x42008A31), Site(0x42007F10))


def test_riscv_has_an_a0_that_is_no_return_address():
    registers = dump(RISCV, MEPC=0x42001002, RA=0x42000F00, A0=0x80001234, MTVAL=0x3FC80001)
    fault = panic_in(guru("Store address misaligned", registers + STACK_MEMORY))
    assert (fault.reason, fault.address, fault.phase) == ("unaligned write", 0x3FC80001, None)
    assert (fault.site, fault.caller) == (Site(0x42001002), Site(0x42000F00))
    assert panic_in(guru("Illegal instruction", registers)).address is None


@pytest.mark.parametrize(
    "text",
    [
        guru("Stack protection fault", dump(RISCV), 'Detected in task "kernelrig" at 0x42001000'),
        guru(
            "Unhandled debug exception",
            dump(XTENSA),
            "Debug exception reason: Stack canary watchpoint triggered (kernelrig) ",
        ),
        f"\r\n***ERROR*** A stack overflow in task kernelrig has been detected.\r\n{END}",
    ],
)
def test_each_way_of_noticing_a_stack_overflow(text):
    assert panic_in(text).reason == STACK_OVERFLOW


def test_an_assertion_names_its_own_place():
    function = "void tflite::Eval(int, const T*) [with T = signed char]"
    fault = panic_in(
        f"\r\nassert failed: {function} C:\\src\\conv.cc:88 (n > (0))\r\n{dump(RISCV)}"
    )
    assert fault.site == Site(0, function, None, "conv.cc", 88)


@pytest.mark.parametrize(
    "text",
    [
        "ESP-ROM:esp32s3-20210327\r\nrst:0x1 (POWERON),boot:0x8 (SPI_FAST_FLASH_BOOT)\r\n",
        "E BOD: Brownout detector was triggered\r\n",
        f"E (5311) task_wdt: Task watchdog got triggered.\r\n{dump(RISCV)}",
    ],
)
def test_other_text_is_no_panic(text):
    assert panic_in(text) is None


def test_text_that_is_cut_short_gives_no_wrong_address():
    text = guru("LoadProhibited", dump(XTENSA, PC=0x42008A31, A0=0x82007F10, EXCVADDR=0x3C001234))
    for fault in filter(None, (panic_in(text[:end]) for end in range(len(text)))):
        assert fault.site in (None, Site(0x42008A31)) and fault.address in (None, 0x3C001234)


def test_the_call_of_abort_is_found_in_a_riscv_image(tmp_path):
    (tmp_path / "k.c").write_text(
        "__attribute__((noipa)) void stop(void) { for (;;); }\n"
        "void _start(volatile int *x) {\n  *x = 1;\n  stop();\n  *x = 2;\n}\n"
    )
    flags = ["-march=rv32imc", "-mabi=ilp32", "-O2", "-g", "-nostdlib"]
    subprocess.run(["riscv64-unknown-elf-gcc", *flags, "k.c"], cwd=tmp_path, check=True)
    listing = subprocess.check_output(["riscv64-unknown-elf-objdump", "-d", "a.out"], cwd=tmp_path)
    call = next(
        line for line in listing.decode().splitlines() if line.endswith("<stop>") and "jal" in line
    )
    address, code = call.split()[:2]
    back = int(address[:-1], 16) + len(code) // 2
    fault = panic_in(f"abort() was called at PC 0x{back - 3:x} on core 0\r\n")
    site = located(fault, tmp_path / "a.out").site
    assert (len(code), site.function, site.line) == (4, "_start", 4)


@pytest.fixture
def board(tmp_path):
    keys = {"port": "./tty", "elf": str(small_board()), "reset": RESET, "timeout": 1}
    target = load_target(str(write_yaml(tmp_path / "board.yaml", **keys)))
    with Cable(small_board(), tmp_path) as cable, closing(target.start()) as device:
        yield cable, device


def in_planted_fault():
    with small_board().open("rb") as file:
        table = ELFFile(file).get_section_by_name(".symtab")
        return table.get_symbol_by_name("planted_fault")[0]["st_value"] + 4


@pytest.mark.parametrize(
    ("then", "names"), [("r", RISCV), ("h", XTENSA)], ids=["it restarts", "it halts"]
)
def test_a_panic_is_a_crash_with_function_and_line_at_first_sight(board, tmp_path, then, names):
    cable, device = board
    registers = dump(names, PC=in_planted_fault(), MEPC=in_planted_fault())
    # More than a log holds comes before it, and after it a boot ROM at another baud rate.
    text = "chatter\r\n" * 600 + progress(3) + guru("Cache error", registers + STACK_MEMORY)
    (tmp_path / "last-words").write_bytes(text.encode() + random.Random(0).randbytes(2000))
    cable.plan(then)
    crashed = run_one(device, copying())
    line = (ROOT / "tests/link/board/main.c").read_text().partition("void planted_fault")[0]
    assert (ending(crashed), cable.invokes) == ("crash", 1)
    assert detail(crashed).startswith("panic: Cache error in planted_fault at main.c:")
    assert crashed.stop.site.line - line.count("\n") in range(1, 5)
    assert is_right(run_one(device, copying()), copying())


def test_a_panic_outside_the_engine_is_not_the_kernels(board, tmp_path):
    cable, device = board
    (tmp_path / "last-words").write_text(progress(0) + guru("StoreProhibited", dump(XTENSA)))
    cable.plan("r")
    with pytest.raises(RigError, match="faulted between cases: StoreProhibited"):
        run_one(device, copying())


def test_an_earlier_panic_is_not_blamed_for_a_later_restart(board, tmp_path):
    cable, device = board
    (tmp_path / "last-words").write_text(progress(3) + guru("StoreProhibited", dump(XTENSA)))
    cable.plan("rRR")
    assert run_one(device, copying()).stop.reason == "StoreProhibited"
    assert run_one(device, copying()).stop == Restart(2)

import shutil

import pytest

import rig
import stunts
from devices import detail, ending, run_one
from kernelrig import shipped
from stunts import assert_crashes, place, stunt

ARM_GCC, RISCV_GCC = "arm-none-eabi-gcc", "riscv64-unknown-elf-gcc"
GCC = dict.fromkeys(("qemu-m0", "qemu-m4", "qemu-m7", "qemu-m33", "qemu-m55"), ARM_GCC)
GCC["qemu-rv32"] = RISCV_GCC
# Each compiler and each link on each target, in two builds.
BUILDS = [(name, "zig", "semihosting") for name in GCC] + [(*item, "uart") for item in GCC.items()]


@pytest.fixture(scope="module", params=BUILDS, ids="-".join)
def device(request, tmp_path_factory):
    name, compiler, link = request.param
    keys = {"compiler": compiler, "link": link}
    with stunts.started(tmp_path_factory.mktemp(name), name, **keys) as device:
        device.name = name
        yield device


def test_counts_are_right_for_a_known_loop_and_the_same_after_a_restart(device):
    before = stunts.assert_counts_instructions(device)
    assert_crashes(device, stunts.TRAP)
    assert run_one(device, stunt(1)).count == before


def test_a_fault_names_its_function_and_line(device):
    assert_crashes(device, stunts.TRAP, place("trap", "volatile(UNDEFINED)"))


def test_the_handler_reads_the_frame_before_it_reuses_the_stack(device):
    assert_crashes(device, stunts.SHALLOW_TRAP, place("shallow_trap", "volatile(SET_STACK"))


def test_a_stack_overflow_is_named(device):
    assert_crashes(device, stunts.OVERFLOW, "stack overflow")


def test_writes_to_null_and_to_constants_trap(device):
    if device.name == "qemu-m0":
        pytest.skip("a Cortex-M0 has no MPU")
    for value in (stunts.NULL_WRITE, stunts.CODE_WRITE):
        assert_crashes(device, value, place("store", "*to = 1"), "at address 0x")


def test_twenty_cases_give_their_goldens(device):
    stunts.assert_twenty_cases_give_their_goldens(device)


def test_the_uart_receives_while_the_runner_is_busy(tmp_path):
    """This board never reads until the interrupt alone has filled the buffer."""
    microbit = shipped.FIRMWARE / "boards" / "microbit"
    shutil.copy(microbit / "memory.ld", tmp_path)
    (tmp_path / "board.c").write_text(f"""
        #define kr_board_init real_init
        #include "{microbit / "board.c"}"
        #undef kr_board_init
        void kr_board_init(kr_port *port) {{
          real_init(port);
          uart_resume();
          kr_unmask_interrupts();
          while (uart_stored < UART_BUFFER_SIZE) continue;
        }}""")
    with stunts.started(tmp_path, "qemu-m0", board=str(tmp_path), link="uart") as device:
        stunts.assert_twenty_cases_give_their_goldens(device)


def test_16_kb_compares_most_of_smoke(out):
    done = rig.kernelrig("run", "-t", "qemu-m0", out=out)
    assert done.status == 0, done.output
    too_large = sum("does not fit" in case.get("explanation", "") for case in done.cases)
    compared = done.verdicts["exact"]
    assert compared >= 0.8 * (compared + too_large) > 100


def test_a_case_too_large_for_16_kb_gives_the_sizes(tmp_path):
    with stunts.started(tmp_path, "qemu-m0") as device:
        outcome = run_one(device, stunt(1, elements=5000))
    assert ending(outcome) == "no-room"
    assert "20004" in detail(outcome)


def test_the_m55_has_helium_and_room_for_a_large_library(tmp_path, out):
    code = """#include <arm_mve.h>
static const volatile uint8_t ballast[1500000] = {[1499999] = 3};
static bool eval"""
    edits = {
        "static bool eval": code,
        "uint8_t *to =": "KR_ENSURE(vaddvq_u8(vdupq_n_u8(ballast[1499999])) == 48); uint8_t *to =",
    }
    target = rig.planted(
        tmp_path, "fill.c", edits, extends="qemu-m55", compiler=ARM_GCC, operators=["FILL"]
    )
    assert rig.kernelrig("run", "-t", target, "--op", "FILL", "--cases", 2, out=out).verdicts == {
        "exact": 2
    }


def test_builtin_keeps_subnormals_on_the_m55(tmp_path, out):
    """Helium flushes them, and clang vectorises float loops all the same."""
    op = "SignalOverlapAdd"
    target = rig.write_yaml(tmp_path / "t.yaml", extends="qemu-m55", operators=op)
    done = rig.kernelrig("run", "-t", target, "--op", op, "--dtype", "float32", out=out)
    assert done.status == 0, done.output


def test_a_missing_qemu_names_its_package(tmp_path):
    target = rig.write_yaml(tmp_path / "t.yaml", extends="qemu-rv32", emulator="no-such-qemu")
    done = rig.kernelrig("run", "-t", target, out=tmp_path / "out")
    assert done.status == 3
    assert "qemu-system-misc" in done.output

"""Chips with no board folder, over RTT, through real pyOCD on the simulated probe."""

import random
import shutil
import struct
from unittest import mock

import pytest

import rig
import stunts
from devices import run_one
from kernelrig import shipped
from kernelrig.errors import RigError
from kernelrig.targets.load import load_target
from kernelrig.targets.probe import discovery, progress
from kernelrig.targets.probe.chip_image import holds, read_layout
from kernelrig.targets.probe.reset import ChipReset
from kernelrig.targets.probe.rtt import RttStream
from rig import beyond_ci
from simulated_chips import Kl82, Nrf52840, Stm32f103, Stm32f446, Stm32l475
from simulated_core import M4, MVFR0, RAM, STALL
from simulated_targets import (
    CHIPS,
    GCC,
    assert_survives_mishaps,
    gives,
    pull_cable_soon,
    with_stunts,
)
from stunts import stunt

COPY = "memcpy(to + at, value->data, value->bytes);"
USERS_FIRMWARE = struct.pack("<2IH", RAM + 1024, 0x08000009, 0xE7FE)


@pytest.fixture
def run(tmp_path):
    def run(target=None, cases=3, **keys):
        keys = {"chip": "stm32l475xg", "operators": "FILL"} | keys
        keys |= CHIPS[keys["chip"]][2] if keys["chip"] == "stm32f103rc" else {}
        target = target or rig.write_yaml(tmp_path / "t.yaml", **keys)
        options = "--op", "FILL", "--cases", cases
        return rig.kernelrig("run", "-t", target, *options, out=tmp_path / "out")

    return run


def with_edit(folder, code, **keys):
    """A target whose FILL runs `code` for each element."""
    keys = {"extends": "chip:stm32l475xg", "operators": "FILL"} | keys
    return rig.planted(folder, "fill.c", {COPY: COPY + code}, **keys)


@pytest.mark.parametrize(
    "name", ["kl82z7", beyond_ci("stm32f103rc"), "nrf52840", beyond_ci("musca_s1")]
)
def test_a_chip_survives_a_crash_a_hang_and_a_pulled_cable(bench, tmp_path, name):
    make, cpu, keys = CHIPS[name]
    chip = bench.plug(make())
    place = "flash" if make is Stm32f103 else "RAM"
    with with_stunts(tmp_path, name, timeout=1, run_from=place, **keys) as device:
        assert (device.provenance["cpu"], device.provenance["runs from"]) == (cpu, place)
        assert run_one(device, stunt(1)).count_unit == "cycles"
        assert_survives_mishaps(bench, device)
    assert bool(chip.erased) == (place == "flash")


def test_a_name_is_enough_and_the_users_firmware_runs_again_afterwards(bench, run):
    chip = bench.plug(Stm32l475())
    chip.cpu.mem_write(chip.FLASH.start, USERS_FIRMWARE)
    done = run("chip:STM32L475xG")
    assert (done.status, done.verdicts) == (0, {"exact": 3}), done.output
    assert "from RAM, which leaves its firmware" in done.output and "clock" in done.output
    with chip.lock:
        assert (chip.erased, chip.halted, chip.pc) == ([], False, 0x08000008)


def test_a_locked_chip_is_not_said_to_keep_the_firmware_that_unlocking_erased(bench, run):
    chip = bench.plug(Nrf52840())
    chip.locked = True
    refused = run(chip="nrf52840")
    assert (refused.status, chip.erased) == (3, []) and "allow_mass_erase" in refused.output
    done = run(chip="nrf52840", allow_mass_erase=True)
    assert done.verdicts == {"exact": 3} and chip.erased[0] == chip.FLASH
    assert "from RAM" in done.output and "leaves its firmware" not in done.output


def test_auto_takes_the_chip_from_a_probe_that_knows_its_board(bench, run, tmp_path):
    bench.plug(Stm32l475(), board="stm32l475xg")
    target = rig.write_yaml(tmp_path / "auto.yaml", extends="chip:auto", timeout=1)
    checks = rig.kernelrig("doctor", "-t", target, "--markdown", tmp_path / "doctor.md")
    assert checks.output.count("ok    planted") == 4, checks.output
    assert checks.status == 0 and "kernelrig run -t chip:stm32l475xg" in checks.output
    assert {case["target"] for case in run("chip:auto").cases} == {"stm32l475xg"}
    assert run(chip="Auto").status == 0


@pytest.mark.parametrize(
    ("board", "cause"),
    [
        (None, "does not say which chip"),
        ("stm32g999", "pack install stm32g999"),
        ("rp2040_core1", "another core runs"),
    ],
)
def test_auto_and_doctor_say_what_else_a_board_needs(bench, run, board, cause):
    bench.plug(Stm32l475(), board=board)
    done = run("chip:auto")
    assert done.status in (2, 3) and cause in done.output
    assert cause in rig.kernelrig("doctor").output


def test_an_image_too_large_for_ram_is_flashed_once(bench, run, tmp_path):
    chip = bench.plug(Stm32f103())
    target = rig.write_yaml(tmp_path / "all.yaml", chip="stm32f103rc", compiler=GCC)
    first = run(target)
    assert first.verdicts == {"exact": 3} and "flashing" in first.output
    chip.erased.clear()
    again = run(target)
    assert (again.status, chip.erased) == (0, []) and "flashing" not in again.output


def test_a_restart_is_cheap_and_mends_statics_and_code(bench, tmp_path):
    chip = bench.plug(Stm32l475())
    code = "static int data = 7, bss; to[at] ^= data++ - 7 + bss++;"
    target = load_target(str(with_edit(tmp_path, code)))
    layout = read_layout(target.build())
    device = target.start()
    assert gives(device, 1) and not gives(device, 1)
    before = bench.usb.accesses
    device.restart()
    assert gives(device, 1)
    assert bench.usb.accesses - before < layout.size / 4 / 2
    with chip.lock:
        chip.cpu.mem_write(layout.start + 1000, bytes(4000))
    device.restart()
    assert gives(device, 1)
    device.close()


@pytest.mark.parametrize("name", ["kl82z7", "nrf52840"])
def test_the_probe_adds_no_cycles_to_an_invoke(bench, tmp_path, name):
    make, _, keys = CHIPS[name]
    bench.plug(make())
    with with_stunts(tmp_path, name, **keys) as device:
        base = run_one(device, stunt(1)).count

        def lost_cycles(loops):
            return run_one(device, stunt(1 + loops)).count - base - 2 * loops

        assert {lost_cycles(loops) for loops in (0, 300, 5_000, 60_000, 1_000_000)} == {0}
        # A host that ignores the bell is noticed.
        with mock.patch.object(RttStream, "_has_rung", lambda *_: True):
            assert lost_cycles(1_000_000) >= STALL


def test_what_a_hanging_kernel_printed_is_kept(bench, run, tmp_path):
    bench.plug(Stm32l475())
    code = 'void kr_log(const char *); kr_log("last words"); for (;;) __asm__ volatile("");'
    (case,) = run(with_edit(tmp_path, code, timeout=1), cases=1).cases
    assert case["verdict"] == "hang" and "last words" in str(case)


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ('__asm__ volatile("bkpt 1");', "breakpoint instruction"),
        ('*(volatile int *)0xE000ED0C = 0x05FA0004; for (;;) __asm__ volatile("");', "restart"),
        ("*(volatile int *)0xE000ED08 = 0; __builtin_trap();", "locked up"),
        ("extern volatile int _SEGGER_RTT[]; for (;;) _SEGGER_RTT[9] = -1;", "control block"),
    ],
)
def test_a_kernel_that_takes_the_link_down_is_a_crash(bench, run, tmp_path, code, cause):
    bench.plug(Stm32l475())
    done = run(with_edit(tmp_path, code, timeout=1), cases=2)
    assert done.verdicts == {"crash": 2}, done.output
    assert cause in done.cases[1]["explanation"]


def test_an_unknown_watchdog_is_named_and_no_kernel_is_blamed(bench, tmp_path):
    chip = bench.plug(Stm32l475())
    with with_stunts(tmp_path, "stm32l475xg") as device:
        chip.watchdog = 0.3
        with pytest.raises(RigError, match=r"resets by itself.*watchdog"):
            run_one(device, stunt(stunts.HANG))


def test_a_probe_that_stays_away_is_the_rigs_failure(bench, tmp_path, monkeypatch):
    monkeypatch.setattr("kernelrig.targets.probe.chip.PORT_WAIT", 0)
    bench.plug(Stm32l475())
    with with_stunts(tmp_path, "stm32l475xg") as device:
        pull_cable_soon(bench, absent_for=1000)
        with pytest.raises(RigError, match="no debug probe"):
            run_one(device, stunt(5))


def test_the_chips_own_registers_decide_the_cpu_and_check_the_users(bench, run):
    class WithoutFpu(Stm32l475):
        CORE = M4[0], M4[1] | {MVFR0: 0}

    bench.plug(WithoutFpu())
    for keys, cpu in (({}, "cortex-m4-nofpu"), ({"cpu": "cortex-m3"}, "cortex-m3")):
        done = run(compiler=GCC, **keys)
        assert done.status == 0 and f"({cpu})" in done.output
    done = run(cpu="cortex-m4")
    assert done.status == 3 and "without FPU: set `cpu: cortex-m4-nofpu`" in done.output


def test_a_chip_that_pyocd_does_not_know_needs_only_its_ram(bench, run):
    ram = {"start": 0x20000000, "size": 49152}
    bench.plug(Stm32f103())
    assert run(chip="cortex_m", ram=ram, compiler=GCC).verdicts == {"exact": 3}


@pytest.mark.parametrize(("name", "make"), [("nrf52840dk", Nrf52840), ("nucleo-f446re", Stm32f446)])
def test_a_shipped_board_and_its_elf_can_use_rtt(bench, run, tmp_path, name, make):
    bench.plug(make())
    bench.ports.clear()
    board = rig.write_yaml(tmp_path / "b.yaml", extends=name, link="RTT", operators="FILL")
    assert run(board).verdicts == {"exact": 3}
    elf = load_target(str(board)).build()
    done = run(rig.write_yaml(tmp_path / "e.yaml", extends=name, link="rtt", elf=str(elf)))
    assert done.verdicts == {"exact": 3} and "flashing" not in done.output


def test_pyocds_own_search_finds_the_channels(bench, tmp_path):
    from pyocd.debug.rtt import RTTControlBlock

    bench.plug(Stm32f103())
    with with_stunts(tmp_path, "stm32f103rc", compiler=GCC):
        options = {"connect_mode": "attach"}
        with discovery.new_session(discovery.find_probe(None), "stm32f103rc", options) as session:
            block = RTTControlBlock.from_target(session.target, RAM, Stm32f103.RAM_SIZE)
            block.start()
    assert [c.name for c in (*block.up_channels, *block.down_channels)] == ["kernelrig"] * 2


def test_any_changed_byte_is_seen_with_or_without_the_chips_help(bench, tmp_path):
    chip = bench.plug(Stm32l475())
    path = rig.write_yaml(tmp_path / "t.yaml", chip="stm32l475xg", operators="FILL")
    layout = read_layout(load_target(str(path)).build())
    with discovery.new_session(discovery.find_probe(None), "stm32l475xg", {}) as session:
        reset = ChipReset(session.target, uses_flash=False)
        reset()
        for start, data in layout.stored.items():
            chip.cpu.mem_write(start, data)
        # The last is where there is no RAM.
        for scratch in (layout.scratch, None, RAM + chip.RAM_SIZE):
            variant = type(layout)(layout.start, layout.stored, {}, scratch)
            assert holds(reset, variant)
            for start, data in layout.stored.items():
                for at in (0, len(data) // 2, len(data) - 1):
                    chip.cpu.mem_write(start + at, bytes([data[at] ^ 128]))
                    assert not holds(reset, variant)
                    chip.cpu.mem_write(start + at, data[at : at + 1])


def test_a_long_step_shows_its_progress(bench, run, monkeypatch):
    monkeypatch.setattr(progress, "_EVERY", 0)
    bench.plug(Stm32f103())
    assert "loading the image into RAM: 100%" in run(chip="stm32f103rc", run_from="ram").output
    assert "then writing: 100%" in run(chip="stm32f103rc", run_from="flash").output


def test_a_failure_on_a_chip_can_be_looked_at_in_an_emulator(bench, tmp_path, out):
    bench.plug(Stm32l475())
    target = with_edit(tmp_path, '__asm__ volatile("vmsr fpscr, %0" ::"r"(1 << 24));')
    done = rig.kernelrig("run", "-t", target, "--op", "FILL", "--cases", 1, "--sanitize", out=out)
    assert done.verdicts == {"memory": 1} and "-in-qemu.yaml" in done.output


def test_a_kinetis_is_flashed_unsecured(bench, run):
    chip = bench.plug(Kl82())
    done = run(chip="kl82z7", run_from="flash", **CHIPS["kl82z7"][2])
    assert done.verdicts == {"exact": 3}, done.output
    assert chip.cpu.mem_read(0x400, 16) == b"\xff" * 12 + b"\xfe\xff\xff\xff"


@pytest.mark.parametrize("size", [37, beyond_ci(64)])
def test_frames_larger_than_the_rings_get_through(bench, tmp_path, size):
    bench.plug(Nrf52840())
    keys = {"board": "nrf52840dk", "link": "rtt", "compiler": GCC}
    with with_stunts(tmp_path, "nrf52840", defines=f"KR_RTT_BYTES={size}", **keys) as device:
        for count in range(1, 300, 23):
            device.session().round_trip(random.Random(count).randbytes(count))


def test_a_vendors_port_needs_only_the_header(bench, run, tmp_path):
    """This one has no bell, and feeds its watchdog while it waits."""
    chip = bench.plug(Nrf52840())
    (folder := tmp_path / "port").mkdir()
    shutil.copy(shipped.FIRMWARE / "boards" / "nrf52840dk" / "memory.ld", folder)
    (folder / "board.c").write_text("""
        #include "board.h"
        #define KR_RTT_BELL 0
        #define KR_RTT_IDLE if (!KR_REGISTER(0x40010600)) KR_REGISTER(0x40010600) = 1
        #include "kr_rtt.h"
        void kr_board_init(kr_port *port) { kr_rtt_init(port); }""")
    recipe = rig.write_yaml(
        tmp_path / "r.yaml", extends="nrf52840dk", board="./port", operators="FILL"
    )
    elf = load_target(str(recipe)).build()
    done = run(rig.write_yaml(tmp_path / "e.yaml", chip="nrf52840", elf=str(elf), link="rtt"))
    assert done.verdicts == {"exact": 3} and chip.registers[0x40010600] == 1


def test_an_image_without_rtt_is_refused_before_it_is_flashed(bench, run, tmp_path):
    chip = bench.plug(Nrf52840())
    elf = load_target(
        str(rig.write_yaml(tmp_path / "r.yaml", extends="nrf52840dk", operators="FILL"))
    ).build()
    done = run(rig.write_yaml(tmp_path / "e.yaml", chip="nrf52840", elf=str(elf), link="rtt"))
    assert (done.status, chip.erased) == (2, []) and "kr_rtt_init" in done.output


def test_a_jlinks_user_is_told_how_to_make_it_fast(bench, run):
    bench.product = "J-Link OB"
    bench.plug(Stm32l475())
    assert "jlink.device" in run().output
    assert "jlink.device" not in run(options={"jlink.device": "Cortex-M4"}).output


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("volatile char row[6]; row[output->rank / 9 + 6] = 0;", "array on the stack, by eval at"),
        ('__asm__ volatile("cpsid i");', "left the interrupt mask PRIMASK changed"),
        (
            'volatile int *kept; __asm__ volatile("sub %0, sp, #16" : "=r"(kept)); *kept = 7;'
            "for (volatile int i = 0; i < 100; i++) {} to[at] += *kept != 7;",
            "whether interrupts arrive",
        ),
    ],
    ids=["stack array", "mask", "interrupts"],
)
def test_a_chip_has_the_checks_that_need_no_emulator(bench, run, tmp_path, code, words):
    bench.plug(Stm32l475())
    done = run(with_edit(tmp_path, code, flags="-w"), cases=2)
    assert done.verdicts == {"memory": 2}, done.output
    assert all(words in case["explanation"] for case in done.cases)

"""An nRF52840 and an STM32F446 over unicorn: enough for a flash algorithm and for the runner.

The debug registers are those of the Armv7-M Architecture Reference Manual, C1.6. No interrupt is
ever taken, and a fault locks the core up.
"""

import contextlib
import os
import struct
import threading
import time
import tty
from collections import deque
from typing import ClassVar

import unicorn as uc
from unicorn import arm_const as arm

RAM = 0x20000000
CPUID, AIRCR, CYCCNT = 0xE000ED00, 0xE000ED0C, 0xE0001004
DHCSR, DCRSR, DCRDR, DEMCR = range(0xE000EDF0, 0xE000EE00, 4)
ROM_TABLE, SYSTEM_CONTROL = 0xE00FF000, 0xE000E000
CORE_REGISTERS = [getattr(arm, f"UC_ARM_REG_R{n}") for n in range(16)] + [arm.UC_ARM_REG_XPSR]
FPB = 0xE0002000
COMPARATORS = range(FPB + 8, FPB + 32, 4)
BREAKPOINT = 7
SLICE = 200_000


def component(base, part, kind):
    """The identification registers of a CoreSight component by Arm."""
    ids = [4, 0, 0, 0, part & 255, 0xB0 | part >> 8, 0x0B, 0, 0x0D, kind << 4, 0x05, 0xB1]
    return {base + 0xFD0 + 4 * i: value for i, value in enumerate(ids)}


CORTEX_M4 = {
    CPUID: 0x410FC241,
    ROM_TABLE: (SYSTEM_CONTROL - ROM_TABLE) % 2**32 | 3,
    ROM_TABLE + 4: (FPB - ROM_TABLE) % 2**32 | 3,
    **component(FPB, 0x003, 14),
    **component(ROM_TABLE, 0x4C4, 1),
    **component(SYSTEM_CONTROL, 0x00C, 14),
}


class Chip:
    """Runs in a thread of its own, with its UART on a pty. Hold `lock` to touch it."""

    def __init__(self):
        self.lock = threading.Lock()
        self.cpu = uc.Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB | uc.UC_MODE_MCLASS)
        self.cpu.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        self.cpu.mem_map(self.FLASH.start, len(self.FLASH))
        self.cpu.mem_map(RAM, self.RAM_SIZE)
        for base in (0x10000000, 0x40000000, 0x50000000, 0xE0000000):
            self.cpu.mmio_map(base, 1 << 20, self.on_read, base, self.on_write, base)
        self.cpu.hook_add(uc.UC_HOOK_INTR, self.on_exception)
        self.registers = CORTEX_M4 | self.AT_POWER_ON
        self.locked = self.halted = self.asleep = False
        self.stuck = {}
        self.erased = []
        self.probe_resets = 0
        self.received, self.sent = deque(), bytearray()
        self.erase(self.FLASH)
        self.erased.clear()
        self.reset()

        self.uart, self.far_end = os.openpty()
        tty.setraw(self.far_end)
        os.set_blocking(self.uart, False)
        self.port = os.ttyname(self.far_end)
        self.powered = True
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def close(self):
        self.powered = False
        self.thread.join()
        os.close(self.uart)
        os.close(self.far_end)

    def run(self):
        while self.powered:
            with self.lock, contextlib.suppress(BlockingIOError):
                self.step()
                del self.sent[: os.write(self.uart, self.sent)]
                self.received += os.read(self.uart, 4096)
            time.sleep(0.002)

    def step(self):
        if self.halted or self.locked_up or (self.asleep and not self.received):
            return
        try:
            stop = self.breakpoint()
            self.cpu.emu_start(self.cpu.reg_read(arm.UC_ARM_REG_PC) | 1, stop, count=SLICE)
            self.halted |= self.cpu.reg_read(arm.UC_ARM_REG_PC) == stop
            last = self.cpu.mem_read(self.cpu.reg_read(arm.UC_ARM_REG_PC) - 2, 2)
            self.asleep = last == b"\x30\xbf" and not self.received
        except uc.UcError:
            self.locked_up = True
        for address, value in self.stuck.items():
            self.cpu.mem_write(address, bytes([value]))
        if self.wants_reset:
            self.reset()

    def breakpoint(self):
        """That of the first comparator that is on. Its top bit selects a word's upper half."""
        values = (self.registers.get(each, 0) for each in COMPARATORS)
        return next((v & 0x1FFFFFFC | v >> 31 << 1 for v in values if v & 1), 0xFFFFFFFE)

    def reset(self):
        stack, start = struct.unpack("<2I", self.cpu.mem_read(self.FLASH.start, 8))
        self.cpu.ctl_flush_tb()
        self.cpu.reg_write(arm.UC_ARM_REG_XPSR, 1 << 24)
        self.cpu.reg_write(arm.UC_ARM_REG_SP, stack)
        self.cpu.reg_write(arm.UC_ARM_REG_PC, start | 1)
        self.halted = bool(self.registers.get(DEMCR, 0) & 1)
        self.locked_up = self.asleep = self.wants_reset = False
        self.received.clear()

    def erase(self, span):
        self.cpu.mem_write(span.start, b"\xff" * len(span))
        self.erased.append(span)

    def on_exception(self, cpu, number, _):
        self.halted, self.locked_up = number == BREAKPOINT, number != BREAKPOINT
        cpu.emu_stop()

    def on_read(self, cpu, offset, size, base):
        address = base + offset
        if address == DHCSR:
            return self.registers.get(DHCSR, 0) & 15 | 1 << 16 | self.halted << 17
        if address == FPB:
            return len(COMPARATORS) << 4
        if address == CYCCNT:
            self.registers[CYCCNT] = self.registers.get(CYCCNT, 0) + 1
        return self.read(address, self.registers.get(address, 0))

    def on_write(self, cpu, offset, size, value, base):
        address = base + offset
        self.registers[address] = value
        if address == DHCSR:
            if self.halted and not value & 2:
                self.cpu.ctl_flush_tb()
                self.locked_up = self.asleep = False
            self.halted = bool(value & 2)
        elif address == DCRSR and value & 127 < len(CORE_REGISTERS):
            register = CORE_REGISTERS[value & 127]
            if value >> 16:
                thumb = register == arm.UC_ARM_REG_PC
                self.cpu.reg_write(register, self.registers[DCRDR] | thumb)
            else:
                self.registers[DCRDR] = self.cpu.reg_read(register)
        elif address == AIRCR and value & 4:
            self.wants_reset = True
        else:
            self.write(address, value)

    def is_memory(self, address):
        return address in self.FLASH or RAM <= address < RAM + self.RAM_SIZE

    def peek(self, address):
        """A word, as the probe reads it."""
        if self.is_memory(address):
            return int.from_bytes(self.cpu.mem_read(address, 4), "little")
        return self.on_read(self.cpu, address, 4, 0)

    def poke(self, address, data):
        """The probe cannot write to flash but through the chip's own algorithm."""
        if not self.is_memory(address):
            self.on_write(self.cpu, address, 4, int.from_bytes(data, "little"), 0)
        elif address not in self.FLASH:
            self.cpu.mem_write(address, data)
        if self.wants_reset:
            self.probe_resets += 1
            self.reset()


class Nrf52840(Chip):
    FLASH = range(1 << 20)
    RAM_SIZE = 256 << 10
    # The size and number of pages, the part and its variant, and an erased UICR.APPROTECT.
    AT_POWER_ON: ClassVar = {
        0x10000010: 4096,
        0x10000014: 256,
        0x10000100: 0x52840,
        0x10000104: int.from_bytes(b"AAF0"),
        0x10001208: 2**32 - 1,
    }
    # Flash, crystal and transmitter.
    READY = (0x4001E400, 0x40000100, 0x4000211C)

    def read(self, address, stored):
        if address == 0x40002108:
            return bool(self.received)
        if address == 0x40002518:
            return self.received.popleft()
        return 1 if address in self.READY else stored

    def write(self, address, value):
        if address == 0x4000251C:
            self.sent.append(value)
        elif address == 0x4001E508:
            self.erase(range(value, value + 4096))
        elif address == 0x4001E50C:
            self.erase(self.FLASH)


class Stm32f446(Chip):
    FLASH = range(0x08000000, 0x08080000)
    RAM_SIZE = 128 << 10
    AT_POWER_ON: ClassVar = {0x40023C14: 0x0FFFAAED}
    SECTORS_KB = (0, 16, 32, 48, 64, 128, 256, 384, 512)

    def read(self, address, stored):
        special = {
            0x40004400: lambda: 0x80 | bool(self.received) << 5,
            0x40004404: self.received.popleft,
            0x40023800: lambda: stored | (stored & 1 << 24) << 1,
            0x40023808: lambda: stored | (stored & 3) << 2,
            0x40023C0C: lambda: 0,
        }
        return special[address]() if address in special else stored

    def write(self, address, value):
        if address == 0x40004404:
            self.sent.append(value)
        elif address == 0x40023C10 and value & 1 << 16:
            self.registers[address] &= ~(1 << 16)
            start, end = self.SECTORS_KB[value >> 3 & 15 :][:2]
            self.erase(self.FLASH if value & 4 else self.FLASH[start << 10 : end << 10])

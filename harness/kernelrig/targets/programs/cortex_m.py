"""Runs a Cortex-M4 ELF in unicorn, with semihosting's console on standard input and output.

Unicorn has the core but not its exception logic, so this takes a fault as the Armv7-M
Architecture Reference Manual (B1.5.6) says a core does: it pushes a frame, sets CFSR and enters
the HardFault handler. The guest reaches no file of the host.

Its arguments are the file and, as JSON, its segments, its RAM and any instrument to load.
"""

import ctypes
import json
import mmap
import os
import struct
import sys
import traceback
from collections.abc import Callable
from typing import Any

import unicorn as uc
from unicorn import arm_const as arm

OWN_FAULT = 75
LOCKUP = 70
PAGE = 4096
SYSTEM_CONTROL, CFSR, BFAR = 0xE000E000, 0xE000ED28, 0xE000ED38
SYS_OPEN, SYS_WRITE, SYS_READ, SYS_EXIT, SYS_RESET = 1, 5, 6, 0x18, 0xFF
BREAKPOINT, SEMIHOSTING_INSTRUCTION = 7, b"\xab\xbe"
BUS_ERROR, FETCH_ERROR, UNDEFINED, NOT_THUMB = 0x8200, 0x100, 1 << 16, 1 << 17
# From QEMU's exception numbers to CFSR.
CAUSES = {1: UNDEFINED, 3: FETCH_ERROR, 4: 1 << 24, 17: 1 << 19, 18: NOT_THUMB, 22: 1 << 24}


class Core:
    def __init__(self, loads: list[tuple[int, bytes]], ram: range, instrument: str | None) -> None:
        self.cause = self.address = self.resume = 0
        self.at_fault: list[int] = []
        self.is_reset = False
        flash = bytearray(max(at + len(data) for at, data in loads))
        for at, data in loads:
            flash[at : at + len(data)] = data
        self.flash, self.ram = bytes(flash), ram
        self.stack_top, self.reset, _, self.hard_fault = struct.unpack_from("<4I", flash)
        self.memories = [
            (start, (ctypes.c_char * size).from_buffer(mmap.mmap(-1, size)))
            for start, size in ((ram.start, len(ram)), (SYSTEM_CONTROL, PAGE))
        ]
        """Each with its address. A mapping starts on a page, and takes no room until it is used."""
        self.engines = [self.new_engine() for _ in range(2 if instrument else 1)]
        """The plain one, and one that watches. They take turns as the core, on the same memory."""
        self.cpu = self.engines[0]
        self.at_power_on, self.handed_over = self.cpu.context_save(), self.cpu.context_save()
        self.is_watching: Callable[[], bool] = bool
        self.met_undefined: Callable[[], bool] = bool
        if instrument:
            self.install(instrument)

    def new_engine(self) -> Any:
        # With UC_MODE_MCLASS it would be a Cortex-M33, whatever model is asked for.
        engine = uc.Uc(uc.UC_ARCH_ARM, uc.UC_MODE_THUMB)
        engine.ctl_set_cpu_model(arm.UC_CPU_ARM_CORTEX_M4)
        # The first page holds only the vectors. Without it, a null pointer faults.
        engine.mem_map(PAGE, len(self.flash) // PAGE * PAGE, uc.UC_PROT_READ | uc.UC_PROT_EXEC)
        engine.mem_write(PAGE, self.flash[PAGE:])
        for start, memory in self.memories:
            rights = uc.UC_PROT_READ | uc.UC_PROT_WRITE
            engine.mem_map_ptr(start, len(memory), rights, ctypes.addressof(memory))
        engine.hook_add(uc.UC_HOOK_INTR, self.on_exception)
        # Under such a hook, every store to RAM would take unicorn's slow path.
        for first, last in (0, self.ram.start - 1), (self.ram.stop, 0xFFFFFFFF):
            engine.hook_add(uc.UC_HOOK_MEM_INVALID, self.on_bad_access, None, first, last)
        return engine

    def install(self, instrument: str) -> None:
        """Lets that library hook itself in. See firmware/instrument/unicorn.c for the fields."""
        from unicorn.unicorn_py3.unicorn import uclib

        names = "emu_stop", "hook_add", "reg_read", "reg_write", "mem_read", "mem_write"
        functions = (getattr(uclib, f"uc_{name}") for name in names)
        pointers = *(engine._uch for engine in self.engines), *functions
        addresses = (ctypes.cast(each, ctypes.c_void_p).value for each in pointers)
        hooks = uc.UC_HOOK_BLOCK, uc.UC_HOOK_CODE, uc.UC_HOOK_TLB_FILL
        of_pages = uc.UC_MEM_FETCH, uc.UC_PROT_ALL, uc.UC_PROT_EXEC
        named = *(f"R{number}" for number in range(16)), "EPSR", "PRIMASK"
        registers = (getattr(arm, f"UC_ARM_REG_{name}") for name in named)
        fields = struct.pack("8P24i", *addresses, *hooks, *of_pages, *registers)
        for engine in self.engines:
            engine.ctl_set_tlb_mode(uc.UC_TLB_VIRTUAL)
        library = ctypes.CDLL(instrument)
        library.kr_unicorn_install(fields, self.flash + bytes(4), len(self.flash))
        self.is_watching = library.kr_unicorn_is_watching
        self.met_undefined = library.kr_unicorn_met_undefined
        self.is_watching.restype = self.met_undefined.restype = ctypes.c_bool

    def power_cycle(self) -> None:
        """Leaves nothing of the last run in RAM or a register. Flash cannot have been written."""
        self.cpu.context_restore(self.at_power_on)
        for _, memory in self.memories:
            ctypes.memset(memory, 0, len(memory))
        self.cause, self.address, self.at_fault, self.is_reset = 0, 0, [], False

    def hand_over(self, engine: Any) -> None:
        self.cpu.context_update(self.handed_over)
        engine.context_restore(self.handed_over)
        self.cpu, self.resume = engine, engine.reg_read(arm.UC_ARM_REG_PC) | 1

    def registers(self) -> list[int]:
        return [
            self.cpu.reg_read(r) for r in (arm.UC_ARM_REG_LR, arm.UC_ARM_REG_PC, arm.UC_ARM_REG_SP)
        ]

    def on_bad_access(self, cpu: Any, access: int, address: int, *_: object) -> bool:
        fetch = access in (uc.UC_MEM_FETCH_UNMAPPED, uc.UC_MEM_FETCH_PROT)
        if not self.cause:
            self.cause, self.address = FETCH_ERROR if fetch else BUS_ERROR, address
            # Unicorn runs on to the end of an IT block before it stops.
            self.at_fault = self.registers()
        return False

    def on_exception(self, cpu: Any, number: int, _: object) -> None:
        pc = cpu.reg_read(arm.UC_ARM_REG_PC)
        if number == BREAKPOINT and cpu.mem_read(pc, 2) == SEMIHOSTING_INSTRUCTION:
            result = self.semihost(cpu.reg_read(arm.UC_ARM_REG_R0), cpu.reg_read(arm.UC_ARM_REG_R1))
            cpu.reg_write(arm.UC_ARM_REG_R0, result)
            # Once a hook has set the pc, unicorn gives a later fault only its block's address.
            self.resume = 0 if self.is_reset else pc + 2 | 1
        else:
            self.cause = CAUSES.get(number, 0)
        cpu.emu_stop()

    def semihost(self, operation: int, arguments: int) -> int:
        if operation == SYS_EXIT:
            os._exit(0)
        self.is_reset = operation == SYS_RESET
        if operation not in (SYS_READ, SYS_WRITE):
            return 1 if operation == SYS_OPEN else 0xFFFFFFFF
        _, address, count = struct.unpack("<3I", self.cpu.mem_read(arguments, 12))
        if operation == SYS_WRITE:
            sys.stdout.buffer.write(self.cpu.mem_read(address, count))
            sys.stdout.buffer.flush()
            return 0
        data = os.read(0, count)
        self.cpu.mem_write(address, data)
        return int(count - len(data))

    def run_until_fault(self, start: int) -> None:
        self.resume = start
        try:
            while self.resume:
                start, self.resume = self.resume, 0
                self.cpu.emu_start(start, 0xFFFFFFFE)
                if (wanted := self.engines[self.is_watching()]) is not self.cpu:
                    self.hand_over(wanted)
                elif self.met_undefined():
                    self.cause = UNDEFINED
        except uc.UcError as error:
            if error.errno == uc.UC_ERR_INSN_INVALID:
                thumb = self.cpu.reg_read(arm.UC_ARM_REG_XPSR) >> 24 & 1
                self.cause = UNDEFINED if thumb else NOT_THUMB
            elif error.errno == uc.UC_ERR_FETCH_PROT and not self.cause:
                self.cause, self.address = FETCH_ERROR, self.cpu.reg_read(arm.UC_ARM_REG_PC)
            elif not self.cause:
                raise

    def run(self) -> bool:
        """Until the firmware asks for a reset, which gives True, or the core locks up."""
        self.cpu.reg_write(arm.UC_ARM_REG_SP, self.stack_top)
        self.run_until_fault(self.reset)
        if self.is_reset:
            return True
        lr, pc, sp = self.at_fault or self.registers()
        frame = (sp - 32) & 0xFFFFFFF8
        if frame in self.ram and frame + 31 in self.ram:
            self.cpu.mem_write(frame + 20, struct.pack("<2I", lr, pc))
        self.cpu.mem_write(CFSR, struct.pack("<I", self.cause))
        self.cpu.mem_write(BFAR, struct.pack("<I", self.address & 0xFFFFFFFF))
        self.cpu.reg_write(arm.UC_ARM_REG_SP, frame)
        # Leaves any IT block that the fault was in.
        self.cpu.reg_write(arm.UC_ARM_REG_XPSR, 1 << 24)
        self.run_until_fault(self.hard_fault)
        if not self.is_reset:
            print(f"lockup: the fault handler faulted after one at 0x{pc:08x}", file=sys.stderr)
        return self.is_reset


if __name__ == "__main__":
    try:
        with open(sys.argv[1], "rb") as file:  # noqa: PTH123
            image = file.read()
        segments, ram, instrument = json.loads(sys.argv[2])
        loads = [(at, image[offset : offset + size]) for at, offset, size in segments]
        core = Core(loads, range(*ram), instrument)
        while core.run():
            core.power_cycle()
    except Exception as error:
        print(f"unicorn failed: {traceback.format_exception_only(error)[-1]}", file=sys.stderr)
        sys.exit(OWN_FAULT)
    sys.exit(LOCKUP)

// Reset and traps on a 32-bit RISC-V hart in machine mode.
#include <stdbool.h>

#include "riscv.h"

enum { MSTATUS_VECTORS = 3 << 9, MSTATUS_FPU = 3 << 13, MCAUSE_ILLEGAL_INSTRUCTION = 2 };
// From the first value of mcause that is left for custom use.
enum { MCAUSE_STACK_OVERFLOW = 24, MCAUSE_FPU_OFF, MCAUSE_VECTORS_OFF };

extern uint8_t kr_stack_limit[];

void kr_riscv_start(void);
void kr_riscv_fault(uint32_t return_address, uintptr_t stack);

// By the opcodes of the RISC-V Unprivileged ISA. mtval holds the instruction, or else 0.
static uint32_t cause_of_trap(void) {
  const uint32_t cause = KR_CSR_READ(mcause), code = KR_CSR_READ(mtval), on = KR_CSR_READ(mstatus);
  if (cause != MCAUSE_ILLEGAL_INSTRUCTION) return cause;
  const uint32_t opcode = code & 0x7F, width = code >> 12 & 7;
  const bool moves = (opcode & ~0x20u) == 0x07, is_short = (code & 3) != 3;
  if (opcode == 0x57 || (moves && (width == 0 || width > 4))) {
    return on & MSTATUS_VECTORS ? cause : MCAUSE_VECTORS_OFF;
  }
  const bool is_float =
      is_short ? (code & 0x2001) == 0x2000 : moves || (opcode >= 0x43 && opcode <= 0x53);
  return is_float && !(on & MSTATUS_FPU) ? MCAUSE_FPU_OFF : cause;
}

__attribute__((used)) void kr_riscv_fault(uint32_t return_address, uintptr_t stack) {
  const kr_fault fault = {
      .kind = KR_FAULT_RISCV,
      .pc = KR_CSR_READ(mepc),
      .return_address = return_address,
      .cause = stack < (uintptr_t)kr_stack_limit ? MCAUSE_STACK_OVERFLOW : cause_of_trap(),
      .address = KR_CSR_READ(mtval),
  };
  kr_report_fault(&fault);
  kr_halt();
}

// Starts again from the top of the stack.
__attribute__((naked, used)) void kr_riscv_on_fault(void) {
  __asm__ volatile(
      "mv a0, ra\n"
      "mv a1, sp\n"
      "la sp, kr_stack_top\n"
      "tail kr_riscv_fault\n");
}

void kr_interrupt_handler(void) __attribute__((weak, alias("kr_riscv_on_fault")));

// It leaves the stack alone, which may have overflowed. An interrupt's mcause is negative.
__attribute__((naked, aligned(4))) static void kr_interrupt_or_fault(void) {
  __asm__ volatile(
      KR_ZICSR("csrw mscratch, t0\n"
               "csrr t0, mcause\n"
               "bltz t0, 1f\n"
               "tail kr_riscv_on_fault\n"
               "1: csrr t0, mscratch\n"
               "j kr_interrupt_handler"));
}

// RISC-V has no standard way to reset a chip, so that is left to the board.
__attribute__((used)) void kr_riscv_start(void) {
  KR_CSR_WRITE(mtvec, kr_interrupt_or_fault);
#ifdef __riscv_flen
  KR_CSR_WRITE(mstatus, KR_CSR_READ(mstatus) | MSTATUS_FPU);
  KR_CSR_WRITE(fcsr, 0);
#endif
#ifdef __riscv_vector
  KR_CSR_WRITE(mstatus, KR_CSR_READ(mstatus) | MSTATUS_VECTORS);
#endif
  // Nothing that may use these units is to be moved before this.
  __asm__ volatile("" ::: "memory");
  kr_start(NULL);
  kr_halt();
}

__attribute__((naked, section(".vectors"))) void kr_reset_handler(void) {
  __asm__ volatile(
      "la sp, kr_stack_top\n"
      "tail kr_riscv_start\n");
}

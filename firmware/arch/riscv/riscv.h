// Machine-mode registers, from the RISC-V Privileged Architecture (3.1).
#ifndef KR_RISCV_H_
#define KR_RISCV_H_

#include "board.h"

// With Zicsr in -march instead, GCC 12 would find none of its libraries.
#define KR_ZICSR(code) ".option push\n.option arch, +zicsr\n" code "\n.option pop\n"

#define KR_CSR_READ(name)                                        \
  ({                                                             \
    uint32_t value;                                              \
    __asm__ volatile(KR_ZICSR("csrr %0, " #name) : "=r"(value)); \
    value;                                                       \
  })
#define KR_CSR_WRITE(name, value) __asm__ volatile(KR_ZICSR("csrw " #name ", %0")::"r"(value))

enum { MSTATUS_INTERRUPTS_ON = 8, MIE_TIMER = 1 << 7, MIE_EXTERNAL = 1 << 11 };

void kr_reset_handler(void);

// A board may define this, with the attribute `interrupt`. Otherwise an interrupt is a fault.
void kr_interrupt_handler(void);

// While interrupts are masked, a pending one ends this wait and runs no handler.
static inline void kr_wait_for_interrupt(void) { __asm__ volatile("wfi" ::: "memory"); }

#endif  // KR_RISCV_H_

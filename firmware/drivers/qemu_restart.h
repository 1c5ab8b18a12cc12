// Starts the firmware again in QEMU without a reset. At a reset QEMU loads the image anew and so
// must translate all its code again, which takes longer than twenty small cases.
//
// What software cannot simply put back is compared with how it was at the start. If any of that has
// changed, the chip is reset after all. From B1.5.8 and B3.2 of the Armv7-M Architecture Reference
// Manual. Call qemu_restart_init last in kr_board_init.
#ifndef KR_QEMU_RESTART_H_
#define KR_QEMU_RESTART_H_

#include "mpu.h"

#if defined(KR_SEMIHOSTING) && __ARM_ARCH_ISA_THUMB >= 2

#define SCB_SHCSR KR_REGISTER(0xE000ED24)
#define SCB_HFSR KR_REGISTER(0xE000ED2C)
#define FPU_FPDSCR KR_REGISTER(0xE000EF3C)
#define MPU_TYPE KR_REGISTER(0xE000ED90)
#define SPECIAL_REGISTER(name)                        \
  ({                                                  \
    uint32_t value;                                   \
    __asm__ volatile("mrs %0, " #name : "=r"(value)); \
    value;                                            \
  })

enum {
  SHCSR_HARD_FAULT_ACTIVE = 4,
  CONTROL_MODE = 3,
  FPCCR_STACKING_SHIFT = 30,
  CORE_VECTOR_BYTES = 64
};

static uint32_t fingerprint_at_start;

static uint32_t fingerprint(void) {
  const uint32_t special[] = {
      SPECIAL_REGISTER(control) & CONTROL_MODE,
      SPECIAL_REGISTER(basepri),
      SPECIAL_REGISTER(faultmask),
#if __ARM_ARCH >= 8
      SPECIAL_REGISTER(msplim),
#endif
      SCB_SHCSR & ~(uint32_t)SHCSR_HARD_FAULT_ACTIVE,
      SCB_CPACR,
      FPU_FPCCR >> FPCCR_STACKING_SHIFT,
      FPU_FPDSCR,
      MPU_CTRL,
  };
  uint32_t hash = kr_unwatched_hash(kr_code_hash(), special, sizeof special);
  // From VTOR to the handlers' priorities, and the interrupts that are enabled.
  hash = kr_unwatched_hash(hash, &SCB_VTOR, (uintptr_t)&SCB_SHCSR - (uintptr_t)&SCB_VTOR);
  hash = kr_unwatched_hash(hash, &NVIC_ISER(0), KR_MOST_INTERRUPTS / 8);
  for (uint32_t region = 0; region < (MPU_TYPE >> 8 & 0xFF); region++) {
    MPU_RNR = region;
    hash = kr_unwatched_hash(hash, &MPU_RBAR, 8);
  }
  // The MPU keeps the vectors from being read. Only a reset uses the first, which may lie at NULL.
  const uint32_t control = MPU_CTRL;
  MPU_CTRL = 0;
  kr_barrier();
  hash = kr_unwatched_hash(hash, (const void *)(SCB_VTOR + 4), CORE_VECTOR_BYTES - 4);
  MPU_CTRL = control;
  kr_barrier();
  return hash;
}

// With CONTROL at zero, the next floating-point instruction takes its modes from FPDSCR. A fault's
// handler must be left by a return, for which this makes a frame whose pc is the reset handler.
__attribute__((naked)) static void enter_reset_handler(void) {
  __asm__ volatile(
      "movs r0, #0\n"
      "msr control, r0\n"
      "isb\n"
      "ldr r0, =kr_stack_top\n"
      "mov sp, r0\n"
      "ldr r0, =kr_reset_handler\n"
      "mrs r1, ipsr\n"
      "cbnz r1, 1f\n"
      "bx r0\n"
      "1: bic r0, #1\n"
      "mov r1, #0x01000000\n"
      "push {r0, r1}\n"
      "sub sp, #24\n"
      "mvn r0, #6\n"
      "bx r0\n"
      ".ltorg\n");
}

static void restart(void) {
  kr_mask_interrupts();
  if (fingerprint() != fingerprint_at_start) kr_reset_chip();
  SYST_CSR = SYST_CORE_CLOCK;
  SCB_ICSR = ICSR_CLEAR_SYSTICK | ICSR_CLEAR_PENDSV;
  // A one clears its bit.
  SCB_CFSR = UINT32_MAX;
  SCB_HFSR = UINT32_MAX;
  enter_reset_handler();
}

static inline void qemu_restart_init(kr_port *port) {
  fingerprint_at_start = fingerprint();
  port->reset = restart;
}

#else
static inline void qemu_restart_init(kr_port *port) { (void)port; }
#endif

#endif  // KR_QEMU_RESTART_H_

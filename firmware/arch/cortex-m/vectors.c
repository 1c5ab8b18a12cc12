// Reset and faults on any Cortex-M. The assembly keeps to what Armv6-M has.
#include "../../runner/job.h"
#include "cortex_m.h"

#define FPU_FULL_ACCESS (0xF << 20)
#define FPCCR_LAZY_STACKING (1u << 30)
#define CFSR_STACKING_ERROR 0x1000
#define CFSR_MMARVALID 0x80
#define CONTROL_UNPRIVILEGED 1

extern uint32_t kr_stack_top[];
extern const uint8_t kr_image_end[];

void kr_reset_handler(void);
void kr_cortex_m_fault(uint32_t has_frame, uint32_t return_address, uint32_t pc);

void kr_reset_handler(void) {
  kr_mask_interrupts();
#ifdef KR_CHIP_WRITES
  KR_CHIP_WRITES;  // the host gives those that turn the chip's watchdog off
#endif
#ifdef KR_CHIP_SETUP
  kr_chip_setup();
#endif
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  SCB_CPACR |= FPU_FULL_ACCESS;
  // A lazy save would land in the old frame after the fault handler has reused that stack.
  FPU_FPCCR &= ~FPCCR_LAZY_STACKING;
  kr_barrier();
#endif
  kr_start(kr_reset_chip);
  kr_halt();
}

__attribute__((used)) void kr_cortex_m_fault(uint32_t has_frame, uint32_t return_address,
                                             uint32_t pc) {
  kr_fault fault = {.kind = KR_FAULT_CORTEX_M};
#if __ARM_ARCH_ISA_THUMB >= 2
  fault.cause = SCB_CFSR;
  fault.address = fault.cause & CFSR_MMARVALID ? SCB_MMFAR : SCB_BFAR;
#endif
  if (has_frame) {
    fault.return_address = return_address;
    fault.pc = pc;
  } else {
    fault.cause |= CFSR_STACKING_ERROR;
  }
  // Under an MPU, a kernel that gives up its privilege faults before it can return.
  uint32_t control;
  __asm__ volatile("mrs %0, control" : "=r"(control));
  if (control & CONTROL_UNPRIVILEGED) kr_job_progress.changed_register = KR_CONTROL;
  kr_report_fault(&fault);
  kr_halt();
}

// The core has pushed r0-r3, r12, lr, pc and xPSR, unless the stack had run out. Takes lr and pc
// from there before anything else is pushed, then starts again from the top of the stack.
__attribute__((naked)) static void fault_handler(void) {
  __asm__ volatile(
      ".syntax unified\n"
      "movs r0, #0\n"
      "ldr r1, 2f\n"
      "ldr r3, 3f\n"
      "cmp sp, r1\n"
      "blo 1f\n"
      "cmp sp, r3\n"
      "bhs 1f\n"
      "movs r0, #1\n"
      "ldr r1, [sp, #20]\n"
      "ldr r2, [sp, #24]\n"
      "1: mov sp, r3\n"
      "bl kr_cortex_m_fault\n"
      ".align 2\n"
      "2: .word kr_stack_limit\n"
      "3: .word kr_stack_top\n");
}

// The configurable faults are left disabled, so that a chip takes each as a HardFault. Vectors 9
// and 10 are reserved on every core. They say how much of a flash is kernelrig's own, and may be
// replaced.
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*reset)(void);
  void (*faults[7])(void);
  char signature[4];
  const uint8_t *image_end;
  void (*exceptions[4])(void);
  void (*systick)(void);
} vectors = {
    .stack = kr_stack_top,
    .reset = kr_reset_handler,
    .faults = {[0 ... 6] = fault_handler},
    .signature = {'K', 'R', 'I', 'G'},
    .image_end = kr_image_end,
    .exceptions = {[0 ... 3] = fault_handler},
    .systick = kr_systick_handler,
};

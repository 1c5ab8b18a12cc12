// Reset and faults on any Cortex-M. The assembly keeps to what Armv6-M has.
#include "cortex_m.h"

#define SYSRESETREQ 0x05FA0004
#define FPU_FULL_ACCESS (0xF << 20)
#define CFSR_STACKING_ERROR 0x1000
#define CFSR_MMARVALID 0x80

extern uint32_t kr_stack_limit[], kr_stack_top[];

void kr_reset_handler(void);
void kr_cortex_m_fault(const uint32_t *frame);

int32_t kr_semihost(uint32_t operation, const void *arguments) {
  register uint32_t r0 __asm__("r0") = operation;
  register const void *r1 __asm__("r1") = arguments;
  __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
  return (int32_t)r0;
}

static void reset(void) {
  kr_barrier();
  SCB_AIRCR = SYSRESETREQ;
  for (;;) kr_barrier();
}

void kr_reset_handler(void) {
  __asm__ volatile("cpsid i");
#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
  SCB_CPACR |= FPU_FULL_ACCESS;
  kr_barrier();
#endif
  kr_start(reset);
  kr_halt();
}

// `frame` is where the core pushed r0-r3, r12, lr, pc and xPSR, unless the stack had run out.
__attribute__((used)) void kr_cortex_m_fault(const uint32_t *frame) {
  kr_fault fault = {.kind = KR_FAULT_CORTEX_M};
#if __ARM_ARCH_ISA_THUMB >= 2
  fault.cause = SCB_CFSR;
  fault.address = fault.cause & CFSR_MMARVALID ? SCB_MMFAR : SCB_BFAR;
#endif
  if ((uintptr_t)frame >= (uintptr_t)kr_stack_limit && (uintptr_t)frame < (uintptr_t)kr_stack_top) {
    fault.return_address = frame[5];
    fault.pc = frame[6];
  } else {
    fault.cause |= CFSR_STACKING_ERROR;
  }
  kr_report_fault(&fault);
  kr_halt();
}

// Starts again from the top of the stack. The faulting code is always deeper than this goes
// before it has read the frame.
__attribute__((naked)) static void fault_handler(void) {
  __asm__ volatile(
      "mov r0, sp\n"
      "ldr r1, 1f\n"
      "mov sp, r1\n"
      "bl kr_cortex_m_fault\n"
      ".align 2\n"
      "1: .word kr_stack_top\n");
}

// The configurable faults are left disabled, so that each of them arrives as a HardFault.
__attribute__((section(".vectors"), used)) static const struct {
  uint32_t *stack;
  void (*handlers[3])(void);
} vectors = {kr_stack_top, {kr_reset_handler, fault_handler, fault_handler}};

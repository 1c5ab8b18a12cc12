// Notes what the runner's thread died of. Zephyr then ends that thread, and main() tells the host.
#include "app.h"

kr_fault runner_fault;
volatile bool runner_faulted;

#if defined(CONFIG_CPU_CORTEX_M)
// Zephyr has cleared CFSR by now, and gives a reason in place of the bit that was set.
static const struct {
  unsigned int reason;
  uint8_t bit;
} causes[] = {
    {K_ERR_ARM_MEM_INSTRUCTION_ACCESS, 0},
    {K_ERR_ARM_MEM_DATA_ACCESS, 1},
    {K_ERR_STACK_CHK_FAIL, 4},
    {K_ERR_ARM_BUS_INSTRUCTION_BUS, 8},
    {K_ERR_ARM_BUS_PRECISE_DATA_BUS, 9},
    {K_ERR_ARM_BUS_IMPRECISE_DATA_BUS, 10},
    {K_ERR_ARM_USAGE_UNDEFINED_INSTRUCTION, 16},
    {K_ERR_ARM_USAGE_ILLEGAL_EPSR, 17},
    {K_ERR_ARM_USAGE_NO_COPROCESSOR, 19},
    {K_ERR_ARM_USAGE_UNALIGNED_ACCESS, 24},
    {K_ERR_ARM_USAGE_DIV_0, 25},
};

static kr_fault described(unsigned int reason, const struct arch_esf *frame) {
  kr_fault fault = {.kind = KR_FAULT_CORTEX_M};
  for (size_t i = 0; i < ARRAY_SIZE(causes); i++) {
    if (causes[i].reason == reason) fault.cause = BIT(causes[i].bit);
  }
  // With no stack left, the core could not save where it was.
  if (reason != K_ERR_STACK_CHK_FAIL) {
    fault.pc = frame->basic.pc;
    fault.return_address = frame->basic.lr;
  }
  return fault;
}
#elif defined(CONFIG_RISCV)
// The first value of mcause that is left for custom use, which is how the host knows an overflow.
#define STACK_OVERFLOW 24

static kr_fault described(unsigned int reason, const struct arch_esf *frame) {
  const uint32_t cause = csr_read(mcause) & CONFIG_RISCV_MCAUSE_EXCEPTION_MASK;
  return (kr_fault){KR_FAULT_RISCV, frame->mepc, frame->ra,
                    reason == K_ERR_STACK_CHK_FAIL ? STACK_OVERFLOW : cause, csr_read(mtval)};
}
#else
static kr_fault described(unsigned int reason, const struct arch_esf *frame) {
  (void)reason, (void)frame;
  return (kr_fault){.kind = KR_FAULT_ABORT};
}
#endif

void k_sys_fatal_error_handler(unsigned int reason, const struct arch_esf *frame) {
  // A fault anywhere else is no kernel's, and leaves nothing that could be trusted to report it.
  if (runner_faulted || k_current_get() != &runner_thread) restart_chip();
  const bool asked_for = reason == K_ERR_KERNEL_OOPS || reason == K_ERR_KERNEL_PANIC;
  if (frame && !asked_for) runner_fault = described(reason, frame);
  runner_faulted = true;
}

FUNC_NORETURN void __wrap_abort(void) {
  runner_fault.return_address = (uint32_t)(uintptr_t)__builtin_return_address(0);
  k_oops();
  CODE_UNREACHABLE;
}

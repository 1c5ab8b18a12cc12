// A FILL whose value picks something to change just before it traps. With 0 it gives their state.
#include "kr_kernel.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define CCR REGISTER(0xE000ED14)
#define MMFAR REGISTER(0xE000ED34)
#define MPU_CTRL REGISTER(0xE000ED94)
#define NVIC_ISER REGISTER(0xE000E100)

enum { LOOK, NOTHING, CONSTANT, DIVISION_TRAP, PROTECTION, INTERRUPT, PRIORITY, ROUNDING };
enum { MARK = 0x1234 };

static const uint32_t in_flash = 7;

static void protect(uint32_t control) {
  MPU_CTRL = control;
  __asm__ volatile("dsb\n isb" ::: "memory");
}

static bool eval(kr_node *node) {
  const int32_t value = *(const int32_t *)node->inputs[1]->data;
  uint32_t *const state = node->outputs[0]->data, *volatile constant = (uint32_t *)&in_flash;
  const uint32_t protection = MPU_CTRL;
  if (value == LOOK) {
    state[0] = MMFAR == MARK, state[1] = *constant, state[2] = CCR, state[3] = protection;
    state[4] = NVIC_ISER;
    __asm__ volatile("mrs %0, basepri\n vmrs %1, fpscr" : "=r"(state[5]), "=r"(state[6]));
    state[6] &= 7 << 22;
    return true;
  }
  // Only a reset clears this, and nothing depends on it.
  MMFAR = MARK;
  if (value == CONSTANT) protect(0), *constant = 8, protect(protection);
  if (value == DIVISION_TRAP) CCR |= 16;
  if (value == PROTECTION) protect(0);
  if (value == INTERRUPT) NVIC_ISER = 1 << 20;
  if (value == PRIORITY) __asm__ volatile("msr basepri, %0" ::"r"(0x80));
  if (value == ROUNDING) __asm__ volatile("vmsr fpscr, %0" ::"r"(7 << 22));
  __builtin_trap();
}

KR_KERNEL(FILL) = {.types = KR_TYPE_BIT(KR_INT32), .eval = eval};

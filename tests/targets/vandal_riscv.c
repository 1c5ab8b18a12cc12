// What vandal.c does, for the state of a RISC-V hart. With 0 it gives that state.
#include "kr_kernel.h"

#define READ(name)                                                             \
  ({                                                                           \
    uint32_t value;                                                            \
    __asm__ volatile(".insn i 0x73, 2, %0, x0, %1" : "=r"(value) : "i"(name)); \
    value;                                                                     \
  })
#define SET_BITS(name, bits) __asm__ volatile(".insn i 0x73, 2, x0, %0, %1" ::"r"(bits), "i"(name))
#define UNUSED_PRIORITY (*(volatile uint32_t *)(0x0C000000 + 4 * 20))

enum { LOOK, NOTHING, PROTECTION = 4, INTERRUPT };
enum { MIE = 0x304, PMPCFG1 = 0x3A1, SOFTWARE_INTERRUPT = 8, LOCKED = 0x80, MARK = 3 };

static bool eval(kr_node *node) {
  const int32_t value = *(const int32_t *)node->inputs[1]->data;
  uint32_t *const state = node->outputs[0]->data;
  if (value == LOOK) {
    state[0] = UNUSED_PRIORITY == MARK, state[1] = READ(PMPCFG1);
    state[2] = READ(MIE) & SOFTWARE_INTERRUPT;
    state[3] = state[4] = state[5] = state[6] = 0;
    return true;
  }
  // Only a reset clears this, and nothing depends on it.
  UNUSED_PRIORITY = MARK;
  if (value == PROTECTION) SET_BITS(PMPCFG1, LOCKED);
  if (value == INTERRUPT) SET_BITS(MIE, SOFTWARE_INTERRUPT);
  __builtin_trap();
}

KR_KERNEL(FILL) = {.types = KR_TYPE_BIT(KR_INT32), .eval = eval};

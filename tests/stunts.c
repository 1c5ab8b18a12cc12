// A FILL whose value picks a way to fail, or else how often a loop of two instructions runs.
#include "kr_kernel.h"

enum { TRAP = -1, NULL_WRITE = -2, CODE_WRITE = -3, OVERFLOW = -4, HANG = -5, SHALLOW_TRAP = -6 };

extern uint8_t kr_stack_top[];

#ifdef __riscv
#define UNDEFINED "unimp"
#define SET_STACK "mv sp, %0\n"
#define LOOP "1: addi %0, %0, -1\n bnez %0, 1b"
#define LOW_REGISTER "+r"
#else
#define UNDEFINED "udf #0"
#define SET_STACK "mov sp, %0\n"
#define LOOP ".syntax unified\n1: subs %0, #1\n bne 1b"
#define LOW_REGISTER "+l"
#endif

__attribute__((noinline)) static void trap(void) { __asm__ volatile(UNDEFINED); }

// Leaves the frame just where a handler that starts from the top of the stack pushes its own.
__attribute__((noinline)) static void shallow_trap(void) {
  __asm__ volatile(SET_STACK UNDEFINED ::"r"(kr_stack_top));
}

__attribute__((noinline)) static void store(volatile int32_t *to) { *to = 1; }

// Renode reads memory that is not there as zero. One frame further, a return address is lost too.
__attribute__((noinline)) static int32_t recurse(int32_t callers) {
  volatile int32_t kept = 1;
  if (callers) recurse(kept);
  return kept;
}

static bool eval(kr_node *node) {
  static const int32_t in_flash = 7;
  int32_t value = *(const int32_t *)node->inputs[1]->data;
  int32_t *volatile address = value == CODE_WRITE ? (int32_t *)&in_flash : NULL;
  *(int32_t *)node->outputs[0]->data = value;
  if (value == TRAP) trap();
  if (value == SHALLOW_TRAP) shallow_trap();
  if (value == NULL_WRITE || value == CODE_WRITE) store(address);
  if (value == OVERFLOW) recurse(1);
  while (value == HANG) __asm__ volatile("");
  __asm__ volatile(LOOP : LOW_REGISTER(value)::"cc");
  return true;
}

KR_KERNEL(FILL) = {.types = KR_TYPE_BIT(KR_INT32), .eval = eval};

// A FILL whose value picks what it does besides. test_sending_ahead.py has the same numbers.
#include "kr_kernel.h"

enum { WRONG = 1, TRAP, HANG, OVERRUN, UNWRITTEN, REFUSE, COUNT, RESET };
#define GREEDY_COUNT 7

static bool prepare(kr_node *node) {
  if (node->outputs[0]->count == GREEDY_COUNT) kr_request_scratch(node, 20000);
  return true;
}

static bool eval(kr_node *node) {
  static int32_t passes;
  const int32_t value = *(const int32_t *)node->inputs[1]->data, mood = value % 100;
  const int32_t count = node->outputs[0]->count;
  int32_t *to = node->outputs[0]->data;
  const char tag[] = {(char)('A' + value / 100), 0};
  kr_log(tag);
  for (int32_t i = mood == UNWRITTEN; i < count + (mood == OVERRUN); i++) to[i] = value;
  if (mood == WRONG) to[0]++;
  if (mood == COUNT) to[0] = passes++ / 2;
  if (mood == TRAP) __builtin_trap();
  // AIRCR of a Cortex-M.
  while (mood == RESET) *(volatile uint32_t *)0xE000ED0C = 0x05FA0004;
  while (mood == HANG) __asm__ volatile("");
  return mood != REFUSE;
}

KR_KERNEL(FILL) = {.types = KR_TYPE_BIT(KR_INT32), .prepare = prepare, .eval = eval};

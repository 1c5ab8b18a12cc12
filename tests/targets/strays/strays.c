// A FILL kernel that goes astray in the way that its value names. Tests find each line by its
// comment.
#include "kr_kernel.h"

void read_after(const void *data, size_t bytes);
void write_after(void *data, size_t bytes);
void change_core_register(void);
void change_float_register(void);
void change_float_mode(void);
void vector_load(const void *data, size_t lanes);

enum { SCRATCH_BYTES = 10, STATE_BYTES = 7 };

static volatile uint8_t sink;
static const volatile uint8_t *earlier_input;
static volatile size_t one = 1;

static bool prepare(kr_node *node) {
  kr_request_scratch(node, SCRATCH_BYTES);
  const volatile uint8_t *dims = node->inputs[0]->data;
  if (node->outputs[0]->count == 77) sink = dims[4];  // prepare
  return (node->state = kr_persistent(STATE_BYTES)) != NULL;
}

__attribute__((noinline)) static void stray(kr_node *node) {
  volatile uint8_t *dims = node->inputs[0]->data, *input = node->inputs[1]->data;
  volatile uint8_t *output = node->outputs[0]->data, *scratch = node->scratch, *state = node->state;
  const size_t bytes = node->outputs[0]->bytes;
  int32_t value;
  memcpy(&value, node->inputs[1]->data, sizeof value);
  for (size_t at = 0; at < bytes; at += 4)
    memcpy((uint8_t *)node->outputs[0]->data + at, &value, 4);
  // clang-format off
  // Each line has a store of its own after it, or the optimiser would merge their ends.
#define ON(number, fault)  \
  if (value == number) {   \
    fault;                 \
    sink = (uint8_t)number; \
  }
  ON(1, sink = input[4])  // input
  ON(2, sink = dims[6])  // constant
  ON(3, sink = scratch[-1])  // before scratch
  ON(4, sink = state[STATE_BYTES + 1])  // state
  ON(5, output[bytes] = 0)  // output
  ON(6, input[1] = input[1])  // same value
  ON(7, dims[0] = dims[0])  // into constant
  ON(8, memcpy((void *)(output + one), (void *)scratch, bytes * one))  // copy
  ON(9, sink = input[100003])  // far
  ON(10, sink = input[0x3000003])  // very far
  ON(11, if (node->outputs[0]->rank) sink = *earlier_input)  // other node
  ON(12, for (size_t i = 0; i < 7 * one; i++) sink = input[i])  // loop
  ON(13, sink = (uint8_t)*(volatile uint32_t *)(void *)(state + 4))  // word
  ON(14, sink = *(volatile uint8_t *)(one * 8))  // null
#ifndef PORTABLE
  ON(20, read_after((void *)input, 4))
  ON(21, write_after((void *)output, bytes))
#endif
#ifdef __ARM_FP
  ON(24, change_float_mode())
#endif
#ifdef __ARM_FEATURE_MVE
  ON(26, vector_load((void *)state, STATE_BYTES))
  ON(27, vector_load((void *)state, 16))
#endif
  // clang-format on
  if (value == 30) kr_log("a kernel may print\n");
  earlier_input = input;
}

// It saves few registers of its own, which would hide a routine's fault.
static bool eval(kr_node *node) {
  stray(node);
#ifndef PORTABLE
  if (*(const uint8_t *)node->inputs[1]->data == 22) change_core_register();
#endif
#ifdef __ARM_FP
  if (*(const uint8_t *)node->inputs[1]->data == 23) change_float_register();
#endif
  return true;
}

KR_KERNEL(FILL) = {.types = KR_TYPE_BIT(KR_INT32), .prepare = prepare, .eval = eval};

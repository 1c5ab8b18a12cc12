// The kernel of the operator that pre_emphasis.py defines.
#include "kr_kernel.h"

typedef struct {
  int32_t coefficient, channels, samples;
  int16_t *last;  // of each channel
} pre_emphasis;

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 1, 1));
  const kr_tensor *input = node->inputs[0];
  KR_ENSURE(input->rank == 2 && input->count == node->outputs[0]->count);
  pre_emphasis *op = node->state = kr_persistent(sizeof *op);
  if (!op) return false;
  KR_ENSURE(kr_custom_option(node, "coefficient", &op->coefficient));
  KR_ENSURE(op->coefficient >= 0 && op->coefficient <= INT16_MAX);
  op->channels = input->dims[0];
  op->samples = input->dims[1];
  return (op->last = kr_persistent((size_t)op->channels * sizeof *op->last)) != NULL;
}

static void reset(kr_node *node) {
  const pre_emphasis *op = node->state;
  memset(op->last, 0, (size_t)op->channels * sizeof *op->last);
}

static bool eval(kr_node *node) {
  const pre_emphasis *op = node->state;
  const int16_t *x = node->inputs[0]->data;
  int16_t *y = node->outputs[0]->data;
  for (int32_t channel = 0; channel < op->channels; channel++) {
    for (int32_t i = 0; i < op->samples; i++) {
      const int32_t value = *x - ((op->last[channel] * op->coefficient + (1 << 14)) >> 15);
      *y++ = (int16_t)(value > INT16_MAX ? INT16_MAX : value < INT16_MIN ? INT16_MIN : value);
      op->last[channel] = *x++;
    }
  }
  return true;
}

KR_CUSTOM_KERNEL(PreEmphasis) = {
    .types = KR_TYPE_BIT(KR_INT16),
    .prepare = prepare,
    .eval = eval,
    .reset = reset,
};

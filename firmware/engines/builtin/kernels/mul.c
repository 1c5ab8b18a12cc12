#include "broadcast.h"
#include "fixed.h"

typedef struct {
  kr_multiplier multiplier;
  kr_range range;
} mul_state;

static bool prepare(kr_node *node) {
  mul_state *state = node->state = kr_persistent(sizeof *state);
  if (!state || !kr_prepare_broadcast(node)) return false;
  const kr_tensor *a = node->inputs[0], *b = node->inputs[1], *output = node->outputs[0];
  state->range = kr_activation_range(kr_option_byte(node, 0, KR_NO_ACTIVATION), output);
  const double factor = (double)a->scale * (double)b->scale / (double)output->scale;
  return kr_quantise_multiplier(factor, &state->multiplier);
}

static bool eval(kr_node *node) {
  const mul_state *state = node->state;
  const kr_tensor *a = node->inputs[0], *b = node->inputs[1], *output = node->outputs[0];
  int8_t *to = output->data;
  for (int32_t i = 0; i < output->count; i++) {
    const int32_t product = kr_broadcast_steps(a, output, i) * kr_broadcast_steps(b, output, i);
    to[i] = kr_stored(kr_requantise(product, state->multiplier), output->zero_point, state->range);
  }
  return true;
}

KR_KERNEL(MUL) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = prepare, .eval = eval};

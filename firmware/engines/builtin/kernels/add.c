#include "broadcast.h"
#include "fixed.h"

// The inputs meet in a unit of twice the larger scale, with this many bits of fraction.
#define EXTRA_BITS 20

typedef struct {
  kr_multiplier inputs[2], output;
  kr_range range;
} add_state;

static bool prepare(kr_node *node) {
  add_state *state = node->state = kr_persistent(sizeof *state);
  if (!state || !kr_prepare_broadcast(node)) return false;
  const kr_tensor *a = node->inputs[0], *b = node->inputs[1], *output = node->outputs[0];
  state->range = kr_activation_range(kr_option_byte(node, 0, KR_NO_ACTIVATION), output);
  const double unit = 2 * (double)(a->scale > b->scale ? a->scale : b->scale);
  const double sum_to_output = unit / (1 << EXTRA_BITS) / (double)output->scale;
  KR_ENSURE(sum_to_output < 1);
  return kr_quantise_multiplier((double)a->scale / unit, &state->inputs[0]) &&
         kr_quantise_multiplier((double)b->scale / unit, &state->inputs[1]) &&
         kr_quantise_multiplier(sum_to_output, &state->output);
}

static bool eval(kr_node *node) {
  const add_state *state = node->state;
  const kr_tensor *output = node->outputs[0];
  int8_t *to = output->data;
  for (int32_t i = 0; i < output->count; i++) {
    int32_t sum = 0;
    for (int side = 0; side < 2; side++) {
      const int32_t steps = kr_broadcast_steps(node->inputs[side], output, i);
      sum += kr_requantise(steps * (1 << EXTRA_BITS), state->inputs[side]);
    }
    to[i] = kr_stored(kr_requantise(sum, state->output), output->zero_point, state->range);
  }
  return true;
}

KR_KERNEL(ADD) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = prepare, .eval = eval};

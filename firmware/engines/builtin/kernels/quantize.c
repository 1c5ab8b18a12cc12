// QUANTIZE, from float32 or int8 to int8, and DEQUANTIZE.
#include "fixed.h"

#define TYPES (KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_FLOAT32))

static bool prepare_quantize(kr_node *node) {
  KR_ENSURE(kr_takes(node, 1, 1));
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE(input->count == output->count);
  KR_ENSURE(kr_is_quantised(output) && output->scale_count == 1);
  if (input->type == KR_FLOAT32) return true;
  KR_ENSURE(kr_is_quantised(input) && input->scale_count == 1);
  kr_multiplier *multiplier = node->state = kr_persistent(sizeof *multiplier);
  const double factor = (double)input->scale / (double)output->scale;
  return multiplier && kr_quantise_multiplier(factor, multiplier);
}

static int32_t output_steps(const kr_node *node, int32_t i) {
  const kr_tensor *input = node->inputs[0];
  if (input->type == KR_FLOAT32) {
    return kr_round(((const float *)input->data)[i] / node->outputs[0]->scale);
  }
  const kr_multiplier *multiplier = node->state;
  return kr_requantise(((const int8_t *)input->data)[i] - input->zero_point, *multiplier);
}

static bool quantize(kr_node *node) {
  const kr_tensor *output = node->outputs[0];
  int8_t *to = output->data;
  for (int32_t i = 0; i < output->count; i++) {
    to[i] = kr_stored(output_steps(node, i), output->zero_point, (kr_range){INT8_MIN, INT8_MAX});
  }
  return true;
}

static bool prepare_dequantize(kr_node *node) {
  KR_ENSURE(kr_takes(node, 1, 1));
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE(kr_is_quantised(input) && input->scale_count == 1);
  KR_ENSURE(output->type == KR_FLOAT32 && output->count == input->count);
  return true;
}

static bool dequantize(kr_node *node) {
  const kr_tensor *input = node->inputs[0];
  const int8_t *from = input->data;
  float *to = node->outputs[0]->data;
  for (int32_t i = 0; i < input->count; i++) {
    to[i] = (float)(from[i] - input->zero_point) * input->scale;
  }
  return true;
}

KR_KERNEL(QUANTIZE) = {.types = TYPES, .prepare = prepare_quantize, .eval = quantize};
KR_KERNEL(DEQUANTIZE) = {.types = TYPES, .prepare = prepare_dequantize, .eval = dequantize};

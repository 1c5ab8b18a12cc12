#include "linear.h"

#include <float.h>

static bool prepare_float(kr_linear *layer, int32_t activation) {
  KR_ENSURE(layer->weights->type == KR_FLOAT32 && layer->output->type == KR_FLOAT32);
  KR_ENSURE(!layer->bias || layer->bias->type == KR_FLOAT32);
  const bool rectifies = activation == KR_RELU || activation == KR_RELU6;
  layer->low = rectifies ? 0 : activation == KR_RELU_N1_TO_1 ? -1 : -FLT_MAX;
  layer->high = activation == KR_RELU6 ? 6 : activation == KR_RELU_N1_TO_1 ? 1 : FLT_MAX;
  return true;
}

static bool prepare_int8(kr_linear *layer, int32_t activation, int32_t channels) {
  const kr_tensor *input = layer->input, *weights = layer->weights, *output = layer->output;
  KR_ENSURE(kr_is_quantised(input) && kr_is_quantised(weights) && kr_is_quantised(output));
  KR_ENSURE(!layer->bias || layer->bias->type == KR_INT32);
  KR_ENSURE(weights->scale_count == 1 || weights->scale_count == channels);
  layer->range = kr_activation_range(activation, output);
  layer->multipliers = kr_persistent((size_t)weights->scale_count * sizeof *layer->multipliers);
  if (!layer->multipliers) return false;
  for (int32_t i = 0; i < weights->scale_count; i++) {
    const double real = (double)input->scale * (double)weights->scales[i] / (double)output->scale;
    if (!kr_quantise_multiplier(real, &layer->multipliers[i])) return false;
  }
  return true;
}

bool kr_linear_prepare(const kr_node *node, int32_t activation, int32_t channels,
                       kr_linear *layer) {
  layer->input = node->inputs[0];
  layer->weights = node->inputs[1];
  layer->bias = kr_optional_input(node, 2);
  const kr_tensor *output = layer->output = node->outputs[0];
  KR_ENSURE(output->rank > 0 && output->dims[output->rank - 1] == channels);
  KR_ENSURE(!layer->bias || layer->bias->count == channels);
  if (layer->input->type == KR_FLOAT32) return prepare_float(layer, activation);
  return prepare_int8(layer, activation, channels);
}

void kr_linear_store(const kr_linear *layer, kr_sum sum, int32_t channel, int32_t index) {
  const kr_tensor *output = layer->output;
  if (output->type == KR_FLOAT32) {
    if (layer->bias) sum.real += ((const float *)layer->bias->data)[channel];
    if (sum.real < layer->low) sum.real = layer->low;
    if (sum.real > layer->high) sum.real = layer->high;
    ((float *)output->data)[index] = sum.real;
  } else {
    if (layer->bias) sum.integer += ((const uint32_t *)layer->bias->data)[channel];
    const kr_multiplier m = layer->multipliers[layer->weights->scale_count > 1 ? channel : 0];
    const int32_t steps = kr_requantise((int32_t)sum.integer, m);
    ((int8_t *)output->data)[index] = kr_stored(steps, output->zero_point, layer->range);
  }
}

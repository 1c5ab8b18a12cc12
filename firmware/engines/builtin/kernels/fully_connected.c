#include "linear.h"

enum { OPTION_ACTIVATION, OPTION_WEIGHTS_FORMAT };

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 2, 3));
  const kr_tensor *input = node->inputs[0], *weights = node->inputs[1];
  KR_ENSURE(weights->rank == 2 && weights->count > 0);
  KR_ENSURE(kr_option_byte(node, OPTION_WEIGHTS_FORMAT, 0) == 0);
  const int32_t units = weights->dims[0], depth = weights->dims[1];
  KR_ENSURE(input->count % depth == 0);
  KR_ENSURE(node->outputs[0]->count == (int64_t)(input->count / depth) * units);
  kr_linear *layer = node->state = kr_persistent(sizeof *layer);
  const int32_t activation = kr_option_byte(node, OPTION_ACTIVATION, KR_NO_ACTIVATION);
  return layer && kr_linear_prepare(node, activation, units, layer);
}

static bool eval(kr_node *node) {
  const kr_linear *layer = node->state;
  const int32_t units = layer->weights->dims[0], depth = layer->weights->dims[1];
  for (int32_t row = 0; row < layer->input->count / depth; row++) {
    for (int32_t unit = 0; unit < units; unit++) {
      kr_sum sum = {0, 0};
      kr_linear_add(layer, &sum, row * depth, unit * depth, depth);
      kr_linear_store(layer, sum, unit, row * units + unit);
    }
  }
  return true;
}

KR_KERNEL(FULLY_CONNECTED) = {.types = KR_LINEAR_TYPES, .prepare = prepare, .eval = eval};

// int8 FULLY_CONNECTED, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

static bool eval(kr_node *node) {
  const kr_dense p = kr_dense_of(node);
  const int32_t *bias = p.bias;
  int8_t *output = p.output;
  for (int32_t row = 0; row < p.rows; row++) {
    const int8_t *x = (const int8_t *)p.input + row * p.depth;
    for (int32_t unit = 0; unit < p.units; unit++) {
      const int8_t *w = (const int8_t *)p.weights + unit * p.depth;
      int32_t sum = bias ? bias[unit] : 0;
      for (int32_t i = 0; i < p.depth; i++) {
        sum += (x[i] + p.input_offset) * (w[i] + p.weights_offset);
      }
      *output++ =
          kr_to_int8(sum, p.multipliers[unit], p.shifts[unit], p.output_offset, p.activation);
    }
  }
  return true;
}

KR_KERNEL(FULLY_CONNECTED) = {.types = KR_INT8_LAYER, .prepare = kr_prepare_dense, .eval = eval};

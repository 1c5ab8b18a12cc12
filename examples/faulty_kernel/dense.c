// An int8 FULLY_CONNECTED that takes two columns in each turn. It has a slip for kernelrig to find.
#include "kr_layers.h"

static int32_t dot(const int8_t *x, const int8_t *w, const kr_dense *p) {
  int32_t sum = 0;
  for (int32_t i = 0; i < p->depth; i += 2) {
    sum += (x[i] + p->input_offset) * (w[i] + p->weights_offset);
    sum += (x[i + 1] + p->input_offset) * (w[i + 1] + p->weights_offset);
  }
  return sum;
}

static bool eval(kr_node *node) {
  const kr_dense p = kr_dense_of(node);
  const int8_t *input = p.input, *weights = p.weights;
  const int32_t *bias = p.bias;
  int8_t *output = p.output;
  for (int32_t at = 0; at < p.rows * p.units; at++) {
    const int32_t unit = at % p.units;
    int32_t sum = dot(input + at / p.units * p.depth, weights + unit * p.depth, &p);
    sum += bias ? bias[unit] : 0;
    output[at] =
        kr_to_int8(sum, p.multipliers[unit], p.shifts[unit], p.output_offset, p.activation);
  }
  return true;
}

KR_KERNEL(FULLY_CONNECTED) = {.types = KR_INT8_LAYER, .prepare = kr_prepare_dense, .eval = eval};

// int8 SOFTMAX, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

// @ARITHMETIC@

static bool eval(kr_node *node) {
  const kr_softmax p = kr_softmax_of(node);
  const int8_t *input = p.input;
  int8_t *output = p.output;
  for (int32_t row = 0; row < p.rows; row++, input += p.depth, output += p.depth) {
    softmax_row(input, output, p.depth, (kr_multiplier){p.multiplier, p.shift});
  }
  return true;
}

KR_KERNEL(SOFTMAX) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = kr_prepare_softmax, .eval = eval};

// int8 ADD, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

// What an input adds to element `i` of the output, in the unit that the two inputs share.
static int32_t term(const kr_elementwise *p, const kr_operand *input, int32_t i) {
  const int32_t value = ((const int8_t *)input->data)[kr_source_index(p, input, i)] + input->offset;
  const kr_multiplier scale = {input->multiplier, input->shift};
  return kr_requantise(value * (1 << p->left_shift), scale);
}

static bool eval(kr_node *node) {
  const kr_elementwise p = kr_elementwise_of(node);
  int8_t *output = p.output;
  for (int32_t i = 0; i < p.count; i++) {
    const int32_t sum = term(&p, &p.a, i) + term(&p, &p.b, i);
    output[i] = kr_to_int8(sum, p.output_multiplier, p.output_shift, p.output_offset, p.activation);
  }
  return true;
}

KR_KERNEL(ADD) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = kr_prepare_elementwise, .eval = eval};

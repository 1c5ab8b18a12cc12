// int8 MUL, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

static bool eval(kr_node *node) {
  const kr_elementwise p = kr_elementwise_of(node);
  const int8_t *a = p.a.data, *b = p.b.data;
  int8_t *output = p.output;
  for (int32_t i = 0; i < p.count; i++) {
    const int32_t first = a[kr_source_index(&p, &p.a, i)] + p.a.offset;
    const int32_t second = b[kr_source_index(&p, &p.b, i)] + p.b.offset;
    output[i] = kr_to_int8(first * second, p.output_multiplier, p.output_shift, p.output_offset,
                           p.activation);
  }
  return true;
}

KR_KERNEL(MUL) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = kr_prepare_elementwise, .eval = eval};

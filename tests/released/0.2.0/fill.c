// A FILL whose last byte is wrong for int32.
#include "kr_kernel.h"

static bool eval(kr_node *node) {
  const kr_tensor *value = node->inputs[1], *output = node->outputs[0];
  uint8_t *to = output->data;
  for (size_t at = 0; at < output->bytes; at += value->bytes) {
    memcpy(to + at, value->data, value->bytes);
  }
  to[output->bytes - 1] ^= value->type == KR_INT32 ? FLIPPED_BIT : 0;
  return true;
}

KR_KERNEL(FILL) = {.types = KR_ANY_TYPE, .eval = eval};

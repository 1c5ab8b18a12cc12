#include "kr_kernel.h"

// Runs in prepare on constant dims, and in eval on any.
static bool check_dims(const kr_tensor *dims, const kr_tensor *output) {
  for (int32_t axis = 0; axis < output->rank; axis++) {
    KR_ENSURE(kr_index(dims, axis) == output->dims[axis]);
  }
  return true;
}

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 2, 2));
  const kr_tensor *dims = node->inputs[0], *value = node->inputs[1], *output = node->outputs[0];
  KR_ENSURE(dims->type != KR_FLOAT32 && dims->rank == 1 && dims->count == output->rank);
  KR_ENSURE(value->rank == 0 && value->type == output->type);
  return !dims->constant || check_dims(dims, output);
}

static bool eval(kr_node *node) {
  const kr_tensor *value = node->inputs[1], *output = node->outputs[0];
  if (!check_dims(node->inputs[0], output)) return false;
  uint8_t *to = output->data;
  for (size_t at = 0; at < output->bytes; at += value->bytes) {
    memcpy(to + at, value->data, value->bytes);
  }
  return true;
}

KR_KERNEL(FILL) = {
    .types = KR_TYPE_BIT(KR_FLOAT32) | KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_INT16) |
             KR_TYPE_BIT(KR_INT32) | KR_TYPE_BIT(KR_INT64),
    .prepare = prepare,
    .eval = eval,
};

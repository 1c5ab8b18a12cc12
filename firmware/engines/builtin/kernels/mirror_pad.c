#include "kr_kernel.h"

enum { OPTION_MODE };
enum { REFLECT, SYMMETRIC };

// REFLECT leaves the edge element out of the mirror image.
static int32_t skipped(const kr_node *node) {
  return kr_option_byte(node, OPTION_MODE, REFLECT) == REFLECT;
}

// Runs in prepare on constant paddings, and in eval on any.
static bool check_paddings(const kr_node *node) {
  const kr_tensor *input = node->inputs[0], *paddings = node->inputs[1];
  for (int32_t axis = 0; axis < input->rank; axis++) {
    const int64_t before = kr_index(paddings, 2 * axis), after = kr_index(paddings, 2 * axis + 1);
    const int32_t limit = input->dims[axis] - skipped(node);
    KR_ENSURE(before >= 0 && before <= limit && after >= 0 && after <= limit);
    KR_ENSURE(before + input->dims[axis] + after == node->outputs[0]->dims[axis]);
  }
  return true;
}

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 2, 2));
  const kr_tensor *input = node->inputs[0], *paddings = node->inputs[1], *output = node->outputs[0];
  const int32_t mode = kr_option_byte(node, OPTION_MODE, REFLECT);
  KR_ENSURE(mode == REFLECT || mode == SYMMETRIC);
  KR_ENSURE(input->count > 0 && input->type == output->type && input->rank == output->rank);
  KR_ENSURE(paddings->type == KR_INT32 || paddings->type == KR_INT64);
  KR_ENSURE(paddings->rank == 2 && paddings->dims[0] == input->rank && paddings->dims[1] == 2);
  return !paddings->constant || check_paddings(node);
}

static bool eval(kr_node *node) {
  const kr_tensor *input = node->inputs[0], *paddings = node->inputs[1], *output = node->outputs[0];
  if (!check_paddings(node)) return false;
  const size_t element = input->bytes / (size_t)input->count;
  const int32_t skip = skipped(node);
  for (int32_t i = 0; i < output->count; i++) {
    size_t source = 0, stride = element;
    for (int32_t axis = input->rank - 1, rest = i; axis >= 0; rest /= output->dims[axis--]) {
      const int32_t size = input->dims[axis];
      int32_t at = rest % output->dims[axis] - (int32_t)kr_index(paddings, 2 * axis);
      if (at < 0) at = -1 - at + skip;
      if (at >= size) at = size - 1 - (at - size) - skip;
      source += (size_t)at * stride;
      stride *= (size_t)size;
    }
    memcpy((uint8_t *)output->data + (size_t)i * element, (uint8_t *)input->data + source, element);
  }
  return true;
}

KR_KERNEL(MIRROR_PAD) = {
    .types = KR_TYPE_BIT(KR_FLOAT32) | KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_INT32) |
             KR_TYPE_BIT(KR_INT64),
    .prepare = prepare,
    .eval = eval,
};

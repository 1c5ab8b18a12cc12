#include "broadcast.h"

#include "fixed.h"
#include "memory_helpers.h"

// Axes count from the last, which is 1. Those that a tensor lacks have one element.
static int32_t dim(const kr_tensor *tensor, int32_t from_end) {
  return from_end <= tensor->rank ? tensor->dims[tensor->rank - from_end] : 1;
}

bool kr_prepare_broadcast(kr_node *node) {
  KR_ENSURE(kr_takes(node, 2, 2));
  const kr_tensor *a = node->inputs[0], *b = node->inputs[1];
  kr_tensor *output = node->outputs[0];
  KR_ENSURE(kr_is_quantised(a) && kr_is_quantised(b) && kr_is_quantised(output));
  KR_ENSURE(output->rank > 0 || kr_shape_from_inputs(a, b, output));
  KR_ENSURE(output->rank == (a->rank > b->rank ? a->rank : b->rank));
  for (int32_t axis = 1; axis <= output->rank; axis++) {
    const int32_t first = dim(a, axis), second = dim(b, axis);
    const bool inputs_broadcast = first == second || first == 1 || second == 1;
    KR_ENSURE(inputs_broadcast);
    KR_ENSURE(dim(output, axis) == (first == 1 ? second : first));
  }
  return true;
}

static int32_t source(const kr_tensor *input, const kr_tensor *output, int32_t i) {
  if (input->count == output->count) return i;
  int32_t index = 0, stride = 1;
  for (int32_t axis = 1; axis <= input->rank; axis++) {
    index += i % dim(input, axis) * stride;
    stride *= dim(input, axis);
    i /= dim(output, axis);
  }
  return index;
}

int32_t kr_broadcast_steps(const kr_tensor *input, const kr_tensor *output, int32_t i) {
  return ((const int8_t *)input->data)[source(input, output, i)] - input->zero_point;
}

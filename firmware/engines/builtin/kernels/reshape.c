#include "kr_kernel.h"

// The output's shape is fixed in the model, so the second input and the options add nothing.
static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 1, 2));
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE(input->type == output->type && input->bytes == output->bytes);
  return true;
}

static bool eval(kr_node *node) {
  memcpy(node->outputs[0]->data, node->inputs[0]->data, node->outputs[0]->bytes);
  return true;
}

KR_KERNEL(RESHAPE) = {.types = KR_ANY_TYPE, .prepare = prepare, .eval = eval};

#include "layer.h"
#include "memory_helpers.h"

typedef struct {
  kr_elementwise p;
  int32_t a_strides[KR_MAX_RANK], b_strides[KR_MAX_RANK];
} elementwise;

// The size of `input` along an axis of `output`. Shapes line up at their last axes.
static int32_t size_along(const kr_tensor *input, const kr_tensor *output, int32_t axis) {
  const int32_t own_axis = axis - (output->rank - input->rank);
  return own_axis >= 0 ? input->dims[own_axis] : 1;
}

static bool check_shapes(const kr_tensor *a, const kr_tensor *b, kr_tensor *output) {
  KR_ENSURE(output->rank > 0 || kr_shape_from_inputs(a, b, output));
  KR_ENSURE(output->rank == (a->rank > b->rank ? a->rank : b->rank));
  for (int32_t axis = 0; axis < output->rank; axis++) {
    const int32_t of_a = size_along(a, output, axis), of_b = size_along(b, output, axis);
    KR_ENSURE(of_a == of_b || of_a == 1 || of_b == 1);
    KR_ENSURE(output->dims[axis] == (of_a == 1 ? of_b : of_a));
  }
  return true;
}

static kr_operand operand(const kr_tensor *input, const kr_tensor *output, int32_t *strides) {
  int32_t step = input->count > 0;
  for (int32_t axis = output->rank - 1; axis >= 0; axis--) {
    const int32_t size = size_along(input, output, axis);
    strides[axis] = size == 1 ? 0 : step;
    step *= size;
  }
  return (kr_operand){.offset = kr_offset_of(input), .strides = strides};
}

// The inputs meet in a unit of twice the larger scale, with `left_shift` bits of fraction.
static bool scale_sum(kr_elementwise *p, double a, double b, double output) {
  p->left_shift = p->type == KR_INT8 ? 20 : 15;
  const double unit = 2 * (a > b ? a : b), sum_to_output = unit / (1 << p->left_shift) / output;
  KR_ENSURE(sum_to_output < 1);
  return kr_split_multiplier(a / unit, &p->a.multiplier, &p->a.shift) &&
         kr_split_multiplier(b / unit, &p->b.multiplier, &p->b.shift) &&
         kr_split_multiplier(sum_to_output, &p->output_multiplier, &p->output_shift);
}

bool kr_prepare_elementwise(kr_node *node) {
  const bool adds = kr_operator_of(node) == KR_OP_ADD;
  const bool node_is_add_or_mul = adds || kr_operator_of(node) == KR_OP_MUL;
  KR_ENSURE(node_is_add_or_mul);
  KR_ENSURE(kr_takes(node, 2, 2));
  const kr_tensor *a = node->inputs[0], *b = node->inputs[1];
  kr_tensor *output = node->outputs[0];
  KR_ENSURE(kr_is_layer_data(a) && kr_is_layer_data(b) && kr_is_layer_data(output));
  KR_ENSURE(a->type == output->type && b->type == output->type);
  elementwise *layer = kr_new_layer(node, sizeof *layer);
  if (!layer || !check_shapes(a, b, output)) return false;

  kr_elementwise *p = &layer->p;
  p->a = operand(a, output, layer->a_strides);
  p->b = operand(b, output, layer->b_strides);
  p->type = output->type;
  p->count = output->count;
  p->rank = output->rank;
  p->dims = output->dims;
  p->broadcasts = a->count != output->count || b->count != output->count;
  p->output_offset = -kr_offset_of(output);
  p->activation = kr_fused_activation(node);
  if (p->type == KR_FLOAT32) return true;
  if (adds) return scale_sum(p, a->scale, b->scale, output->scale);
  const double factor = (double)a->scale * (double)b->scale / (double)output->scale;
  return kr_split_multiplier(factor, &p->output_multiplier, &p->output_shift);
}

kr_elementwise kr_elementwise_of(const kr_node *node) {
  kr_elementwise p = ((const elementwise *)kr_layer_of(node))->p;
  p.a.data = node->inputs[0]->data;
  p.b.data = node->inputs[1]->data;
  p.output = node->outputs[0]->data;
  return p;
}

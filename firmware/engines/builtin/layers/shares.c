// SOFTMAX, which turns each row into shares of one.
#include "layer.h"

static bool scale_int8(kr_softmax *p, double step, const kr_tensor *output) {
  const int32_t levels = output->type == KR_INT8 ? 1 << 8 : 1 << 16;
  KR_ENSURE(output->type == KR_INT8 || output->type == KR_INT16);
  KR_ENSURE(output->scale == 1.0f / (float)levels && output->zero_point == -levels / 2);
  const double real = step * 0x1p26 < INT32_MAX ? step * 0x1p26 : INT32_MAX;
  KR_ENSURE(real > 1);
  // By way of a quarter of it, since a multiplier that is made directly stays below 2^30.
  if (!kr_split_multiplier(real / 4, &p->multiplier, &p->shift)) return false;
  p->shift += 2;
  // An exponent has five integer bits.
  p->diff_min = -((31 << 26) >> p->shift);
  return true;
}

bool kr_prepare_softmax(kr_node *node) {
  const bool node_is_softmax = kr_operator_of(node) == KR_OP_SOFTMAX;
  KR_ENSURE(node_is_softmax);
  KR_ENSURE(kr_takes(node, 1, 1));
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE(kr_is_layer_data(input) && input->rank > 0 && output->count == input->count);
  kr_softmax *p = kr_new_layer(node, sizeof *p);
  if (!p) return false;
  p->type = input->type;
  p->output_type = output->type;
  p->depth = input->dims[input->rank - 1];
  p->rows = p->depth ? input->count / p->depth : 0;
  p->beta = kr_real_option(node, "beta");
  const double step = (double)input->scale * (double)p->beta;
  if (p->type == KR_INT8) return scale_int8(p, step, output);
  KR_ENSURE(output->type == input->type);
  if (p->type == KR_FLOAT32) return true;
  KR_ENSURE(output->scale == 1.0f / 32768 && output->zero_point == 0);
  return kr_split_multiplier(step / (10.0 / 65535), &p->multiplier, &p->shift);
}

kr_softmax kr_softmax_of(const kr_node *node) {
  kr_softmax p = *(const kr_softmax *)kr_layer_of(node);
  p.input = node->inputs[0]->data;
  p.output = node->outputs[0]->data;
  return p;
}

#include "layer.h"

// The sum of so many int8 values fits in 32 bits, with room to round it.
#define LARGEST_WINDOW (1 << 23)

bool kr_prepare_pool(kr_node *node) {
  const bool node_is_a_pool =
      kr_operator_of(node) == KR_OP_AVERAGE_POOL_2D || kr_operator_of(node) == KR_OP_MAX_POOL_2D;
  KR_ENSURE(node_is_a_pool);
  KR_ENSURE(kr_takes(node, 1, 1));
  kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE(kr_is_layer_data(input) && kr_is_layer_data(output) && output->type == input->type);
  // TFLite's own allowance for two scales that are meant to be one.
  const float drift = input->type == KR_FLOAT32 ? 0 : input->scale - output->scale;
  KR_ENSURE(kr_offset_of(input) == kr_offset_of(output) && drift <= 1e-6f && drift >= -1e-6f);

  const kr_hw window = {kr_option(node, "filter_height"), kr_option(node, "filter_width")};
  kr_sliding sliding;
  if (!kr_slide(node, input, output, window, (kr_hw){1, 1}, &sliding)) return false;
  KR_ENSURE((int64_t)window.h * window.w <= LARGEST_WINDOW && output->dims[3] == input->dims[3]);
  kr_pool *p = kr_new_layer(node, sizeof *p);
  if (!p) return false;
  p->type = input->type;
  p->input_shape = kr_nhwc_of(input);
  p->output_shape = kr_nhwc_of(output);
  p->window = window;
  p->stride = sliding.stride;
  p->padding = sliding.padding;
  p->padding_after = sliding.padding_after;
  p->activation = kr_fused_activation(node);
  return true;
}

kr_pool kr_pool_of(const kr_node *node) {
  kr_pool p = *(const kr_pool *)kr_layer_of(node);
  p.input = node->inputs[0]->data;
  p.output = node->outputs[0]->data;
  return p;
}

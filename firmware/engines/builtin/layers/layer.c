#include "layer.h"

#include <float.h>

#include "window.h"

void *kr_new_layer(kr_node *node, size_t bytes) {
  void *layer = ((kr_model_node *)node)->layer = kr_persistent(bytes);
  return layer ? memset(layer, 0, bytes) : NULL;
}

bool kr_is_layer_data(const kr_tensor *tensor) {
  if (tensor->type == KR_INT16) return tensor->scale > 0 && tensor->zero_point == 0;
  return tensor->type == KR_FLOAT32 || kr_is_quantised(tensor);
}

int32_t kr_offset_of(const kr_tensor *tensor) {
  return tensor->type == KR_FLOAT32 ? 0 : -tensor->zero_point;
}

bool kr_split_multiplier(double real, int32_t *multiplier, int32_t *shift) {
  kr_multiplier both;
  if (!kr_quantise_multiplier(real, &both)) return false;
  *multiplier = both.mantissa;
  *shift = both.shift;
  return true;
}

static int32_t stored(float real, const kr_tensor *output) {
  const int32_t most = output->type == KR_INT8 ? INT8_MAX : INT16_MAX;
  if (real == FLT_MAX || real == -FLT_MAX) return real > 0 ? most : -most - 1;
  const int32_t value = output->zero_point + kr_round(real / output->scale);
  return value > most ? most : value < -most - 1 ? -most - 1 : value;
}

kr_activation kr_fused_activation(const kr_node *node) {
  const int32_t code = kr_option(node, "fused_activation_function");
  const bool rectifies = code == KR_RELU || code == KR_RELU6;
  const float low = rectifies ? 0 : code == KR_RELU_N1_TO_1 ? -1 : -FLT_MAX;
  const float high = code == KR_RELU6 ? 6 : code == KR_RELU_N1_TO_1 ? 1 : FLT_MAX;
  const kr_tensor *output = node->outputs[0];
  if (output->type == KR_FLOAT32) return (kr_activation){0, 0, low, high};
  return (kr_activation){stored(low, output), stored(high, output), low, high};
}

static int32_t padding_after(const kr_axis *axis) {
  const int32_t reach = (axis->positions - 1) * axis->stride + (axis->kernel - 1) * axis->dilation;
  const int32_t overhang = reach + 1 - axis->size - axis->padding;
  return overhang > 0 ? overhang : 0;
}

bool kr_slide(const kr_node *node, kr_tensor *image, kr_tensor *positions, kr_hw size,
              kr_hw dilation, kr_sliding *sliding) {
  // kr_window_prepare goes from a node's input to its output, which TRANSPOSE_CONV has swapped.
  kr_model_node forward = *(const kr_model_node *)node;
  forward.node.inputs = &image;
  forward.node.outputs = &positions;
  kr_window window = {.rows = {.kernel = size.h, .dilation = dilation.h},
                      .columns = {.kernel = size.w, .dilation = dilation.w}};
  if (!kr_window_prepare(&forward.node, &window)) return false;
  *sliding = (kr_sliding){{window.rows.stride, window.columns.stride},
                          {window.rows.padding, window.columns.padding},
                          {padding_after(&window.rows), padding_after(&window.columns)}};
  return true;
}

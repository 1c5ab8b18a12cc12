// The layers that have weights: convolutions and FULLY_CONNECTED.
#include "layer.h"

// A dense layer is kept as a convolution of images of one pixel.
typedef struct {
  kr_tensor *input, *weights;
  const kr_tensor *bias;
  kr_conv conv;
} weighted;

static bool check_types(const weighted *layer, const kr_tensor *output) {
  const kr_tensor *input = layer->input, *weights = layer->weights, *bias = layer->bias;
  KR_ENSURE(kr_is_layer_data(input) && kr_is_layer_data(output) && output->type == input->type);
  if (input->type == KR_FLOAT32) {
    KR_ENSURE(weights->type == KR_FLOAT32 && (!bias || bias->type == KR_FLOAT32));
    return true;
  }
  KR_ENSURE((weights->type == KR_INT8 || weights->type == KR_INT4) && weights->scale > 0);
  KR_ENSURE(weights->zero_point >= INT8_MIN && weights->zero_point <= INT8_MAX);
  KR_ENSURE(!bias || bias->type == KR_INT32 ||
            (input->type == KR_INT16 && (bias->type == KR_INT64 || bias->type == KR_INT16)));
  return true;
}

static bool prepare_multipliers(weighted *layer, const kr_tensor *output, int32_t channels) {
  const kr_tensor *weights = layer->weights;
  kr_conv *p = &layer->conv;
  KR_ENSURE(weights->scale_count == 1 || weights->scale_count == channels);
  KR_ENSURE(channels <= INT32_MAX / (int32_t)sizeof(int32_t));
  // Apart, so that a kernel that runs off the end of either one meets a guard band.
  p->multipliers = kr_persistent((size_t)channels * sizeof *p->multipliers);
  p->shifts = kr_persistent((size_t)channels * sizeof *p->shifts);
  if (!p->multipliers || !p->shifts) return false;
  for (int32_t i = 0; i < channels; i++) {
    const double scale = weights->scales[weights->scale_count > 1 ? i : 0];
    const double real = (double)layer->input->scale * scale / (double)output->scale;
    if (!kr_split_multiplier(real, &p->multipliers[i], &p->shifts[i])) return false;
  }
  return true;
}

// All that does not depend on the layer's geometry, for an output with `channels` last.
static bool prepare_arithmetic(const kr_node *node, weighted *layer, int32_t channels) {
  const kr_tensor *output = node->outputs[0];
  KR_ENSURE(output->rank > 0 && output->dims[output->rank - 1] == channels);
  KR_ENSURE(!layer->bias || layer->bias->count == channels);
  if (!check_types(layer, output)) return false;
  kr_conv *p = &layer->conv;
  p->type = output->type;
  p->weights_type = layer->weights->type;
  p->bias_type = layer->bias ? layer->bias->type : KR_UNKNOWN_TYPE;
  p->input_offset = kr_offset_of(layer->input);
  p->weights_offset = kr_offset_of(layer->weights);
  p->output_offset = -kr_offset_of(output);
  p->activation = kr_fused_activation(node);
  return p->type == KR_FLOAT32 || prepare_multipliers(layer, output, channels);
}

static weighted *new_weighted(kr_node *node, int32_t input_at, int32_t bias_at) {
  weighted *layer = kr_new_layer(node, sizeof *layer);
  if (!layer) return NULL;
  layer->input = node->inputs[input_at];
  layer->weights = node->inputs[1];
  layer->bias = kr_optional_input(node, bias_at);
  return layer;
}

static bool prepare_geometry(const kr_node *node, weighted *layer, bool transposed) {
  kr_tensor *input = layer->input, *output = node->outputs[0];
  kr_conv *p = &layer->conv;
  KR_ENSURE(layer->weights->rank == 4 && layer->weights->count > 0);
  p->weights_shape = kr_nhwc_of(layer->weights);
  p->dilation.h = transposed ? 1 : kr_option(node, "dilation_h_factor");
  p->dilation.w = transposed ? 1 : kr_option(node, "dilation_w_factor");
  const kr_hw size = {p->weights_shape.h, p->weights_shape.w};
  kr_sliding sliding;
  if (!kr_slide(node, transposed ? output : input, transposed ? input : output, size, p->dilation,
                &sliding)) {
    return false;
  }
  p->input_shape = kr_nhwc_of(input);
  p->output_shape = kr_nhwc_of(output);
  p->stride = sliding.stride;
  p->padding = sliding.padding;
  p->padding_after = sliding.padding_after;
  return true;
}

bool kr_prepare_conv(kr_node *node) {
  const bool transposed = kr_operator_of(node) == KR_OP_TRANSPOSE_CONV;
  const bool depthwise = kr_operator_of(node) == KR_OP_DEPTHWISE_CONV_2D;
  const bool node_is_a_convolution =
      transposed || depthwise || kr_operator_of(node) == KR_OP_CONV_2D;
  KR_ENSURE(node_is_a_convolution);
  // TRANSPOSE_CONV takes the output's shape, the weights, the input and the bias, in that order.
  KR_ENSURE(transposed ? kr_takes(node, 3, 4) : kr_takes(node, 2, 3));
  weighted *layer = transposed ? new_weighted(node, 2, 3) : new_weighted(node, 0, 2);
  if (!layer || !prepare_geometry(node, layer, transposed)) return false;

  kr_conv *p = &layer->conv;
  const int32_t channels = depthwise ? p->weights_shape.c : p->weights_shape.n;
  const int32_t group_inputs = depthwise ? 1 : p->weights_shape.c;
  KR_ENSURE(!depthwise || p->weights_shape.n == 1);
  KR_ENSURE(p->input_shape.c > 0 && p->input_shape.c % group_inputs == 0);
  p->groups = p->input_shape.c / group_inputs;
  KR_ENSURE(channels % p->groups == 0 && (!transposed || p->groups == 1));
  p->group_outputs = channels / p->groups;
  return prepare_arithmetic(node, layer, channels);
}

kr_conv kr_conv_of(const kr_node *node) {
  const weighted *layer = kr_layer_of(node);
  kr_conv p = layer->conv;
  p.input = layer->input->data;
  p.weights = layer->weights->data;
  p.bias = layer->bias ? layer->bias->data : NULL;
  p.output = node->outputs[0]->data;
  return p;
}

bool kr_prepare_dense(kr_node *node) {
  const bool node_is_fully_connected = kr_operator_of(node) == KR_OP_FULLY_CONNECTED;
  KR_ENSURE(node_is_fully_connected);
  KR_ENSURE(kr_takes(node, 2, 3) && kr_option(node, "weights_format") == 0);
  weighted *layer = new_weighted(node, 0, 2);
  if (!layer) return false;
  const kr_tensor *input = layer->input, *weights = layer->weights;
  KR_ENSURE(weights->rank == 2 && weights->count > 0);
  const int32_t units = weights->dims[0], depth = weights->dims[1];
  KR_ENSURE(input->count % depth == 0);
  KR_ENSURE(node->outputs[0]->count == (int64_t)(input->count / depth) * units);
  layer->conv.input_shape = (kr_nhwc){input->count / depth, 1, 1, depth};
  layer->conv.weights_shape = (kr_nhwc){units, 1, 1, depth};
  return prepare_arithmetic(node, layer, units);
}

kr_dense kr_dense_of(const kr_node *node) {
  const weighted *layer = kr_layer_of(node);
  const kr_conv *p = &layer->conv;
  return (kr_dense){
      .input = layer->input->data,
      .weights = layer->weights->data,
      .bias = layer->bias ? layer->bias->data : NULL,
      .output = node->outputs[0]->data,
      .type = p->type,
      .weights_type = p->weights_type,
      .bias_type = p->bias_type,
      .rows = p->input_shape.n,
      .depth = p->input_shape.c,
      .units = p->weights_shape.n,
      .input_offset = p->input_offset,
      .weights_offset = p->weights_offset,
      .output_offset = p->output_offset,
      .multipliers = p->multipliers,
      .shifts = p->shifts,
      .per_channel = layer->weights->scale_count > 1,
      .activation = p->activation,
  };
}

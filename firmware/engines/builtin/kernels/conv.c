// CONV_2D, and DEPTHWISE_CONV_2D as the convolution in which each input channel is a group.
#include "linear.h"
#include "window.h"

enum { CONV_ACTIVATION = 3, DEPTHWISE_ACTIVATION = 4 };
// Both tables of options have these after the activation.
enum { THEN_DILATION_W = 1, THEN_DILATION_H };

typedef struct {
  kr_linear layer;
  kr_window window;
  int32_t in_channels, out_channels;
  int32_t group_inputs, group_outputs;
  int32_t channel_step, tap_step;  // in the weights
} conv;

static bool prepare(kr_node *node, int activation_field, int channel_axis) {
  KR_ENSURE(kr_takes(node, 2, 3));
  const kr_tensor *weights = node->inputs[1];
  KR_ENSURE(weights->rank == 4 && weights->count > 0);
  conv *op = node->state = kr_persistent(sizeof *op);
  if (!op) return false;
  op->window.rows.kernel = weights->dims[KR_HEIGHT];
  op->window.columns.kernel = weights->dims[KR_WIDTH];
  op->window.rows.dilation = kr_option_int(node, activation_field + THEN_DILATION_H, 1);
  op->window.columns.dilation = kr_option_int(node, activation_field + THEN_DILATION_W, 1);
  if (!kr_window_prepare(node, &op->window)) return false;
  op->in_channels = node->inputs[0]->dims[KR_CHANNELS];
  op->out_channels = weights->dims[channel_axis];
  op->tap_step = weights->dims[KR_CHANNELS];
  const int32_t activation = kr_option_byte(node, activation_field, KR_NO_ACTIVATION);
  return kr_linear_prepare(node, activation, op->out_channels, &op->layer);
}

static bool prepare_groups(conv *op, int32_t group_inputs) {
  KR_ENSURE(op->in_channels % group_inputs == 0);
  const int32_t groups = op->in_channels / group_inputs;
  KR_ENSURE(op->out_channels % groups == 0);
  op->group_inputs = group_inputs;
  op->group_outputs = op->out_channels / groups;
  return true;
}

static bool prepare_conv(kr_node *node) {
  if (!prepare(node, CONV_ACTIVATION, 0)) return false;
  conv *op = node->state;
  op->channel_step = op->layer.weights->count / op->out_channels;
  return prepare_groups(op, op->layer.weights->dims[KR_CHANNELS]);
}

static bool prepare_depthwise(kr_node *node) {
  if (!prepare(node, DEPTHWISE_ACTIVATION, KR_CHANNELS)) return false;
  conv *op = node->state;
  KR_ENSURE(op->layer.weights->dims[0] == 1);
  op->channel_step = 1;
  return prepare_groups(op, 1);
}

static kr_sum convolve(const conv *op, int32_t image, int32_t y, int32_t x, int32_t channel) {
  const kr_axis *rows = &op->window.rows, *columns = &op->window.columns;
  const int32_t first_input = channel / op->group_outputs * op->group_inputs;
  kr_sum sum = {0, 0};
  for (int32_t i = 0; i < rows->kernel; i++) {
    const int32_t row = kr_tap(rows, y, i);
    for (int32_t j = 0; row >= 0 && j < columns->kernel; j++) {
      const int32_t column = kr_tap(columns, x, j);
      if (column < 0) continue;
      const int32_t pixel = (image * rows->size + row) * columns->size + column;
      const int32_t tap = i * columns->kernel + j;
      kr_linear_add(&op->layer, &sum, pixel * op->in_channels + first_input,
                    channel * op->channel_step + tap * op->tap_step, op->group_inputs);
    }
  }
  return sum;
}

static bool eval(kr_node *node) {
  const conv *op = node->state;
  int32_t index = 0;
  for (int32_t image = 0; image < op->layer.input->dims[KR_BATCH]; image++) {
    for (int32_t y = 0; y < op->window.rows.positions; y++) {
      for (int32_t x = 0; x < op->window.columns.positions; x++) {
        for (int32_t channel = 0; channel < op->out_channels; channel++) {
          kr_linear_store(&op->layer, convolve(op, image, y, x, channel), channel, index++);
        }
      }
    }
  }
  return true;
}

KR_KERNEL(CONV_2D) = {.types = KR_LINEAR_TYPES, .prepare = prepare_conv, .eval = eval};
KR_KERNEL(DEPTHWISE_CONV_2D) = {
    .types = KR_LINEAR_TYPES, .prepare = prepare_depthwise, .eval = eval};

// What the functions of kr_layers.h share. This folder is built only with a user's kernels.
#ifndef KR_LAYER_H_
#define KR_LAYER_H_

#include "kr_layers.h"
#include "model.h"

// The schema's BuiltinOperator codes.
enum {
  KR_OP_ADD = 0,
  KR_OP_AVERAGE_POOL_2D = 1,
  KR_OP_CONV_2D = 3,
  KR_OP_DEPTHWISE_CONV_2D = 4,
  KR_OP_FULLY_CONNECTED = 9,
  KR_OP_MAX_POOL_2D = 17,
  KR_OP_MUL = 18,
  KR_OP_SOFTMAX = 25,
  KR_OP_TRANSPOSE_CONV = 67
};

static inline int32_t kr_operator_of(const kr_node *node) {
  return ((const kr_model_node *)node)->registration->code;
}

static inline const void *kr_layer_of(const kr_node *node) {
  return ((const kr_model_node *)node)->layer;
}

static inline kr_nhwc kr_nhwc_of(const kr_tensor *image) {
  return (kr_nhwc){image->dims[0], image->dims[1], image->dims[2], image->dims[3]};
}

// Cleared memory, which kr_layer_of returns from then on. NULL if there is none.
void *kr_new_layer(kr_node *node, size_t bytes);
// Whether a tensor is float32, or int8 or int16 with a scale and a zero point that it can store.
bool kr_is_layer_data(const kr_tensor *tensor);
// Minus the zero point of an integer tensor.
int32_t kr_offset_of(const kr_tensor *tensor);
// kr_quantise_multiplier, into two numbers.
bool kr_split_multiplier(double real, int32_t *multiplier, int32_t *shift);
// From the node's fused_activation_function and its output.
kr_activation kr_fused_activation(const kr_node *node);

typedef struct {
  kr_hw stride, padding, padding_after;
} kr_sliding;

// For a window that slides over `image` as the node's options say. False unless `positions` has
// the batch, height and width that this gives.
bool kr_slide(const kr_node *node, kr_tensor *image, kr_tensor *positions, kr_hw size,
              kr_hw dilation, kr_sliding *sliding);

#endif  // KR_LAYER_H_

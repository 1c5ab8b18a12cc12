// The parameters of the common layers, worked out for a kernel of the `builtin` engine, so that the
// kernel is only its arithmetic. See docs/kernels.md.
//
// Each kr_prepare_* function checks a node and works out its parameters. Give it to KR_KERNEL as
// `.prepare`, or call it first in your own. The kr_*_of function beside it then returns them.
// `node->state` and the scratch buffer stay yours.
//
// Tensors may be int8, int16 or float32, and the kernel's `types` say which of them it is given.
// Before eval, a pointer to data is NULL unless its tensor is a constant.
#ifndef KR_LAYERS_H_
#define KR_LAYERS_H_

#include "fixed.h"
#include "kr_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

// The `types` of a kernel for int8 data, with or without the int32 bias that goes with it.
#define KR_INT8_LAYER (KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_INT32))

// The dimensions of a tensor, in the order in which it is stored: count, height, width, channels.
typedef struct {
  int32_t n, h, w, c;
} kr_nhwc;

// One number for rows and one for columns.
typedef struct {
  int32_t h, w;
} kr_hw;

// The least and greatest value that may be stored: the fused activation, within the output's type.
typedef struct {
  int32_t min, max;
  float float_min, float_max;  // for a float32 output
} kr_activation;

// Integers follow TFLite's conventions, which CMSIS-NN and ESP-NN share:
// - An offset is what to add. For an input or weights it is minus the zero point, and for an output
//   it is the zero point.
// - A multiplier and its shift stand for the real number multiplier * 2^(shift - 31), so a negative
//   shift is to the right. kr_to_int8 applies one, as does fixed.h's kr_requantise.
// For float32, offsets are 0, and multipliers and shifts are 0 or NULL.

static inline int32_t kr_clamp(int32_t x, kr_activation activation) {
  return x < activation.min ? activation.min : x > activation.max ? activation.max : x;
}

// How an int8 layer ends: scales a sum, adds the output's offset, and clamps.
static inline int8_t kr_to_int8(int32_t sum, int32_t multiplier, int32_t shift, int32_t offset,
                                kr_activation activation) {
  const kr_multiplier scale = {multiplier, shift};
  const kr_range range = {activation.min, activation.max};
  return kr_stored(kr_requantise(sum, scale), offset, range);
}

// CONV_2D, DEPTHWISE_CONV_2D and TRANSPOSE_CONV.
typedef struct {
  const void *input, *weights;
  const void *bias;  // one value for each output channel, or NULL
  void *output;
  kr_type type, weights_type, bias_type;  // without a bias, its type is KR_UNKNOWN_TYPE
  kr_nhwc input_shape, output_shape;
  // Output channels, height, width, and the input channels of one group. For a depthwise
  // convolution it is 1, height, width, output channels.
  kr_nhwc weights_shape;
  kr_hw stride, dilation;
  // The rows above and the columns to the left of the input, and those below and to the right.
  // For TRANSPOSE_CONV they are around the output, and are computed but not stored.
  kr_hw padding, padding_after;
  // Each output channel reads the input channels of one group. In a depthwise convolution every
  // input channel is a group, and `group_outputs` is the depth multiplier.
  int32_t groups, group_outputs;
  int32_t input_offset, weights_offset, output_offset;
  int32_t *multipliers, *shifts;  // one for each output channel, even if all have one scale
  kr_activation activation;
} kr_conv;

bool kr_prepare_conv(kr_node *node);
kr_conv kr_conv_of(const kr_node *node);

// FULLY_CONNECTED.
typedef struct {
  const void *input;    // `rows` by `depth`
  const void *weights;  // `units` by `depth`
  const void *bias;     // `units` values, or NULL
  void *output;         // `rows` by `units`
  kr_type type, weights_type, bias_type;
  int32_t rows, depth, units;
  int32_t input_offset, weights_offset, output_offset;
  int32_t *multipliers, *shifts;  // one for each unit, even if all have one scale
  bool per_channel;               // whether the model gives each unit a scale of its own
  kr_activation activation;
} kr_dense;

bool kr_prepare_dense(kr_node *node);
kr_dense kr_dense_of(const kr_node *node);

// AVERAGE_POOL_2D and MAX_POOL_2D. The output is quantised as the input is, so stored values are
// pooled as they are. Padding is no part of a window.
typedef struct {
  const void *input;
  void *output;
  kr_type type;
  kr_nhwc input_shape, output_shape;
  kr_hw window, stride, padding, padding_after;
  kr_activation activation;
} kr_pool;

bool kr_prepare_pool(kr_node *node);
kr_pool kr_pool_of(const kr_node *node);

// An input of ADD or MUL.
typedef struct {
  const void *data;
  int32_t offset;
  int32_t multiplier, shift;  // for ADD only
  // For each axis of the output: how many elements of this input one step along it moves by. It
  // is 0 along an axis over which the input is repeated.
  const int32_t *strides;
} kr_operand;

// ADD shifts each input, with its offset, left by `left_shift` and scales it by its own multiplier.
// Then it scales the sum by the output's. MUL scales the product of the inputs with their offsets.
typedef struct {
  kr_operand a, b;
  void *output;
  kr_type type;
  int32_t count, rank;  // of the output, as are `dims`
  const int32_t *dims;
  bool broadcasts;  // if not, both inputs have `count` elements, in the output's order
  int32_t left_shift;
  int32_t output_offset, output_multiplier, output_shift;
  kr_activation activation;
} kr_elementwise;

bool kr_prepare_elementwise(kr_node *node);
kr_elementwise kr_elementwise_of(const kr_node *node);

// The element of `operand` that goes into element `i` of the output.
static inline int32_t kr_source_index(const kr_elementwise *p, const kr_operand *operand,
                                      int32_t i) {
  if (!p->broadcasts) return i;
  int32_t index = 0;
  for (int32_t axis = p->rank - 1; axis >= 0; axis--) {
    index += i % p->dims[axis] * operand->strides[axis];
    i /= p->dims[axis];
  }
  return index;
}

// SOFTMAX, over each of `rows` rows of `depth` values.
typedef struct {
  const void *input;
  void *output;
  kr_type type, output_type;  // an int8 input may have an int16 output
  int32_t rows, depth;
  float beta;
  // Scales a value less the largest of its row. For int8 that gives its exponent with 26 bits of
  // fraction, and for int16 its exponent in units of 10 / 65535.
  int32_t multiplier, shift;
  int32_t diff_min;  // for int8: if that difference is below this, the value's share is zero
} kr_softmax;

bool kr_prepare_softmax(kr_node *node);
kr_softmax kr_softmax_of(const kr_node *node);

#ifdef __cplusplus
}
#endif
#endif  // KR_LAYERS_H_

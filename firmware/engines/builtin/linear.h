// What convolutions and FULLY_CONNECTED share: sums of products, bias, scaling and activation.
#ifndef KR_LINEAR_H_
#define KR_LINEAR_H_

#include "fixed.h"

#define KR_LINEAR_TYPES (KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_INT32) | KR_TYPE_BIT(KR_FLOAT32))

typedef struct {
  const kr_tensor *input, *weights, *bias, *output;
  kr_multiplier *multipliers;  // one for each of the weights' scales
  kr_range range;
  float low, high;
} kr_linear;

// The member for the layer's type. The integer is unsigned so that an overflow only wraps.
typedef struct {
  uint32_t integer;
  float real;
} kr_sum;

// For a node with an input, weights and perhaps a bias, and an output with `channels` last.
bool kr_linear_prepare(const kr_node *node, int32_t activation, int32_t channels, kr_linear *layer);
// Adds the bias of `channel`, scales, clamps, and writes element `index` of the output.
void kr_linear_store(const kr_linear *layer, kr_sum sum, int32_t channel, int32_t index);

// Adds `count` products, from the given elements of the input and the weights onwards.
static inline void kr_linear_add(const kr_linear *layer, kr_sum *sum, int32_t input_at,
                                 int32_t weights_at, int32_t count) {
  const kr_tensor *input = layer->input, *weights = layer->weights;
  if (input->type == KR_FLOAT32) {
    const float *x = (const float *)input->data + input_at;
    const float *w = (const float *)weights->data + weights_at;
    for (int32_t i = 0; i < count; i++) sum->real += x[i] * w[i];
  } else {
    const int8_t *x = (const int8_t *)input->data + input_at;
    const int8_t *w = (const int8_t *)weights->data + weights_at;
    for (int32_t i = 0; i < count; i++) {
      sum->integer += (uint32_t)((x[i] - input->zero_point) * (w[i] - weights->zero_point));
    }
  }
}

#endif  // KR_LINEAR_H_

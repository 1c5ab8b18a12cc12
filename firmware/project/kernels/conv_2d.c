// int8 CONV_2D, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

// The sum of products for one output channel, with the window's corner at (top, left).
static int32_t window_sum(const kr_conv *p, const int8_t *image, int32_t top, int32_t left,
                          int32_t channel) {
  const kr_nhwc in = p->input_shape, size = p->weights_shape;
  const int8_t *filter = (const int8_t *)p->weights + channel * size.h * size.w * size.c;
  const int8_t *group = image + channel / p->group_outputs * size.c;
  int32_t sum = 0;
  for (int32_t i = 0; i < size.h; i++) {
    for (int32_t j = 0; j < size.w; j++) {
      const int32_t row = top + i * p->dilation.h, column = left + j * p->dilation.w;
      if (row < 0 || row >= in.h || column < 0 || column >= in.w) continue;
      const int8_t *x = group + (row * in.w + column) * in.c;
      const int8_t *w = filter + (i * size.w + j) * size.c;
      for (int32_t k = 0; k < size.c; k++) sum += (x[k] + p->input_offset) * w[k];
    }
  }
  return sum;
}

static bool eval(kr_node *node) {
  const kr_conv p = kr_conv_of(node);
  const kr_nhwc in = p.input_shape, out = p.output_shape;
  const int32_t *bias = p.bias;
  int8_t *output = p.output;
  for (int32_t n = 0; n < out.n; n++) {
    const int8_t *image = (const int8_t *)p.input + n * in.h * in.w * in.c;
    for (int32_t y = 0; y < out.h; y++) {
      for (int32_t x = 0; x < out.w; x++) {
        const int32_t top = y * p.stride.h - p.padding.h, left = x * p.stride.w - p.padding.w;
        for (int32_t c = 0; c < out.c; c++) {
          const int32_t sum = window_sum(&p, image, top, left, c) + (bias ? bias[c] : 0);
          *output++ = kr_to_int8(sum, p.multipliers[c], p.shifts[c], p.output_offset, p.activation);
        }
      }
    }
  }
  return true;
}

KR_KERNEL(CONV_2D) = {.types = KR_INT8_LAYER, .prepare = kr_prepare_conv, .eval = eval};

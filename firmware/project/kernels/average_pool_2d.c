// int8 AVERAGE_POOL_2D, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

// The mean of the part of a window that is inside the image, with ties away from zero.
static int32_t mean(const kr_pool *p, const int8_t *plane, int32_t top, int32_t left) {
  const kr_nhwc in = p->input_shape;
  int32_t sum = 0, count = 0;
  for (int32_t row = top < 0 ? 0 : top; row < top + p->window.h && row < in.h; row++) {
    for (int32_t x = left < 0 ? 0 : left; x < left + p->window.w && x < in.w; x++) {
      sum += plane[(row * in.w + x) * in.c];
      count++;
    }
  }
  return (sum < 0 ? sum - count / 2 : sum + count / 2) / count;
}

static bool eval(kr_node *node) {
  const kr_pool p = kr_pool_of(node);
  const kr_nhwc in = p.input_shape, out = p.output_shape;
  const int8_t *image = p.input;
  int8_t *output = p.output;
  for (int32_t n = 0; n < out.n; n++, image += in.h * in.w * in.c) {
    for (int32_t y = 0; y < out.h; y++) {
      for (int32_t x = 0; x < out.w; x++) {
        const int32_t top = y * p.stride.h - p.padding.h, left = x * p.stride.w - p.padding.w;
        for (int32_t c = 0; c < out.c; c++) {
          *output++ = (int8_t)kr_clamp(mean(&p, image + c, top, left), p.activation);
        }
      }
    }
  }
  return true;
}

KR_KERNEL(AVERAGE_POOL_2D) = {
    .types = KR_TYPE_BIT(KR_INT8), .prepare = kr_prepare_pool, .eval = eval};

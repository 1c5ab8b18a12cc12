// int8 MAX_POOL_2D, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

// One element of the output. `plane` is at its channel in the first pixel of its image.
static int8_t pooled(const kr_pool *p, const int8_t *plane, int32_t y, int32_t x) {
  const kr_nhwc in = p->input_shape;
  const int32_t top = y * p->stride.h - p->padding.h, left = x * p->stride.w - p->padding.w;
  int32_t greatest = INT8_MIN;
  for (int32_t row = top < 0 ? 0 : top; row < top + p->window.h && row < in.h; row++) {
    for (int32_t at = left < 0 ? 0 : left; at < left + p->window.w && at < in.w; at++) {
      const int32_t value = plane[(row * in.w + at) * in.c];
      if (value > greatest) greatest = value;
    }
  }
  return (int8_t)kr_clamp(greatest, p->activation);
}

static bool eval(kr_node *node) {
  const kr_pool p = kr_pool_of(node);
  const kr_nhwc in = p.input_shape, out = p.output_shape;
  const int8_t *image = p.input;
  int8_t *output = p.output;
  for (int32_t n = 0; n < out.n; n++, image += in.h * in.w * in.c) {
    for (int32_t y = 0; y < out.h; y++) {
      for (int32_t x = 0; x < out.w; x++) {
        for (int32_t c = 0; c < out.c; c++) *output++ = pooled(&p, image + c, y, x);
      }
    }
  }
  return true;
}

KR_KERNEL(MAX_POOL_2D) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = kr_prepare_pool, .eval = eval};

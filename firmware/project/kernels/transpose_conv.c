// int8 TRANSPOSE_CONV, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

// Each input pixel adds a copy of the filter to the output, a stride further on than the last.
// This gathers what falls on one element, so it needs no buffer of sums.
static int8_t gather(const kr_conv *p, const int8_t *image, int32_t y, int32_t x, int32_t c) {
  const kr_nhwc in = p->input_shape, size = p->weights_shape;
  const int8_t *filter = (const int8_t *)p->weights + c * size.h * size.w * size.c;
  const int32_t down = y + p->padding.h, along = x + p->padding.w;
  int32_t sum = p->bias ? ((const int32_t *)p->bias)[c] : 0;
  for (int32_t i = down % p->stride.h; i < size.h && i <= down; i += p->stride.h) {
    for (int32_t j = along % p->stride.w; j < size.w && j <= along; j += p->stride.w) {
      const int32_t row = (down - i) / p->stride.h, column = (along - j) / p->stride.w;
      if (row >= in.h || column >= in.w) continue;
      const int8_t *pixel = image + (row * in.w + column) * in.c;
      const int8_t *weights = filter + (i * size.w + j) * size.c;
      for (int32_t k = 0; k < in.c; k++) sum += (pixel[k] + p->input_offset) * weights[k];
    }
  }
  return kr_to_int8(sum, p->multipliers[c], p->shifts[c], p->output_offset, p->activation);
}

static bool eval(kr_node *node) {
  const kr_conv p = kr_conv_of(node);
  const kr_nhwc in = p.input_shape, out = p.output_shape;
  const int8_t *image = p.input;
  int8_t *output = p.output;
  for (int32_t n = 0; n < out.n; n++, image += in.h * in.w * in.c) {
    for (int32_t y = 0; y < out.h; y++) {
      for (int32_t x = 0; x < out.w; x++) {
        for (int32_t c = 0; c < out.c; c++) *output++ = gather(&p, image, y, x, c);
      }
    }
  }
  return true;
}

KR_KERNEL(TRANSPOSE_CONV) = {.types = KR_INT8_LAYER, .prepare = kr_prepare_conv, .eval = eval};

// int8 DEPTHWISE_CONV_2D, written plainly. kr_layers.h describes its parameters.
#include "kr_layers.h"

// One element of the output. `image` is the input of its batch.
static int8_t convolve(const kr_conv *p, const int8_t *image, int32_t y, int32_t x, int32_t c) {
  const kr_nhwc in = p->input_shape, size = p->weights_shape;
  const int8_t *plane = image + c / p->group_outputs, *filter = (const int8_t *)p->weights + c;
  int32_t sum = p->bias ? ((const int32_t *)p->bias)[c] : 0;
  for (int32_t i = 0; i < size.h; i++) {
    const int32_t row = y * p->stride.h - p->padding.h + i * p->dilation.h;
    if (row < 0 || row >= in.h) continue;
    for (int32_t j = 0; j < size.w; j++) {
      const int32_t column = x * p->stride.w - p->padding.w + j * p->dilation.w;
      if (column < 0 || column >= in.w) continue;
      const int32_t value = plane[(row * in.w + column) * in.c] + p->input_offset;
      sum += value * filter[(i * size.w + j) * size.c];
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
        for (int32_t c = 0; c < out.c; c++) *output++ = convolve(&p, image, y, x, c);
      }
    }
  }
  return true;
}

KR_KERNEL(DEPTHWISE_CONV_2D) = {.types = KR_INT8_LAYER, .prepare = kr_prepare_conv, .eval = eval};

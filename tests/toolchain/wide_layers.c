// Kernels for what the kernels of `init --kernel` leave out of kr_layers.h: int16, float32, int4
// weights, and the parameters that a plain kernel has no use for.
#include <float.h>

#include "kr_layers.h"

#define TYPES                                                                             \
  (KR_INT8_LAYER | KR_TYPE_BIT(KR_INT16) | KR_TYPE_BIT(KR_INT64) | KR_TYPE_BIT(KR_INT4) | \
   KR_TYPE_BIT(KR_FLOAT32))

static int64_t integer(const void *data, kr_type type, int32_t i) {
  if (type == KR_INT4) return (int8_t)(((const uint8_t *)data)[i / 2] << (i % 2 ? 0 : 4)) >> 4;
  return kr_index(&(kr_tensor){.type = type, .data = (void *)data}, i);
}

static float real(const void *data, int32_t i) { return ((const float *)data)[i]; }

static void store(void *data, kr_type type, int32_t i, int32_t value, float x, kr_activation a) {
  if (type == KR_INT8) ((int8_t *)data)[i] = (int8_t)kr_clamp(value, a);
  if (type == KR_INT16) ((int16_t *)data)[i] = (int16_t)kr_clamp(value, a);
  if (type != KR_FLOAT32) return;
  ((float *)data)[i] = x < a.float_min ? a.float_min : x > a.float_max ? a.float_max : x;
}

static int32_t scaled(int64_t sum, int32_t multiplier, int32_t shift, bool wide) {
  if (!wide) return kr_requantise((int32_t)sum, (kr_multiplier){multiplier, shift});
  const int32_t cut = multiplier < 0x7FFF0000 ? (multiplier + (1 << 15)) >> 16 : 0x7FFF;
  return (int32_t)((sum * cut + ((int64_t)1 << (14 - shift))) >> (15 - shift));
}

// Reads the input as if it had been copied into a padded image, whose bounds it checks.
static bool conv(kr_node *node) {
  const kr_conv p = kr_conv_of(node);
  const kr_nhwc in = p.input_shape, out = p.output_shape, size = p.weights_shape;
  KR_ENSURE(p.groups * size.c == in.c && p.groups * p.group_outputs == out.c);
  int32_t bottom = in.h - 1, right = in.w - 1;
  for (int32_t at = 0; at < out.n * out.h * out.w * out.c; at++) {
    const int32_t c = at % out.c, x = at / out.c % out.w, y = at / out.c / out.w % out.h;
    int64_t sum = 0;
    float total = 0;
    for (int32_t tap = 0; tap < size.h * size.w * size.c; tap++) {
      const int32_t row = y * p.stride.h - p.padding.h + tap / size.c / size.w * p.dilation.h;
      const int32_t column = x * p.stride.w - p.padding.w + tap / size.c % size.w * p.dilation.w;
      bottom = row > bottom ? row : bottom;
      right = column > right ? column : right;
      if (row < 0 || row >= in.h || column < 0 || column >= in.w) continue;
      const int32_t pixel = (at / out.c / out.w / out.h * in.h + row) * in.w + column;
      const int32_t i = pixel * in.c + c / p.group_outputs * size.c + tap % size.c;
      const int32_t w = c * size.h * size.w * size.c + tap;
      if (p.type == KR_FLOAT32) {
        total += real(p.input, i) * real(p.weights, w);
      } else {
        sum +=
            (integer(p.input, p.type, i) + p.input_offset) * integer(p.weights, p.weights_type, w);
      }
    }
    if (p.type == KR_FLOAT32) {
      if (p.bias) total += real(p.bias, c);
    } else {
      if (p.bias) sum += integer(p.bias, p.bias_type, c);
      const bool narrow = p.bias ? p.bias_type == KR_INT32 : *(bool *)node->state;
      sum = scaled(sum, p.multipliers[c], p.shifts[c], p.type == KR_INT16 && !narrow);
    }
    store(p.output, p.type, at, (int32_t)sum + p.output_offset, total, p.activation);
  }
  KR_ENSURE(bottom == in.h - 1 + p.padding_after.h && right == in.w - 1 + p.padding_after.w);
  return true;
}

static bool prepare_conv(kr_node *node) {
  bool *narrow = node->state = kr_persistent(sizeof *narrow);
  if (!narrow) return false;
  *narrow = kr_option(node, "quantized_bias_type") == KR_INT32;
  return kr_prepare_conv(node);
}

static bool add(kr_node *node) {
  const kr_elementwise p = kr_elementwise_of(node);
  for (int32_t i = 0; i < p.count; i++) {
    int32_t sum = 0;
    float terms[2] = {0, 0};
    for (int side = 0; side < 2; side++) {
      const kr_operand *x = side ? &p.b : &p.a;
      const int32_t at = kr_source_index(&p, x, i);
      if (p.type == KR_FLOAT32) {
        terms[side] = real(x->data, at);
      } else {
        const int64_t value = integer(x->data, p.type, at) + x->offset;
        sum += scaled(value * (1 << p.left_shift), x->multiplier, x->shift, false);
      }
    }
    sum = scaled(sum, p.output_multiplier, p.output_shift, false) + p.output_offset;
    store(p.output, p.type, i, sum, terms[0] + terms[1], p.activation);
  }
  return true;
}

static bool max_pool(kr_node *node) {
  const kr_pool p = kr_pool_of(node);
  const kr_nhwc in = p.input_shape, out = p.output_shape;
  for (int32_t at = 0; at < out.n * out.h * out.w * out.c; at++) {
    float most = -FLT_MAX;
    for (int32_t tap = 0; tap < p.window.h * p.window.w; tap++) {
      const int32_t row = at / out.c / out.w % out.h * p.stride.h - p.padding.h + tap / p.window.w;
      const int32_t column = at / out.c % out.w * p.stride.w - p.padding.w + tap % p.window.w;
      KR_ENSURE(row < in.h + p.padding_after.h && column < in.w + p.padding_after.w);
      if (row < 0 || row >= in.h || column < 0 || column >= in.w) continue;
      const int32_t i =
          ((at / out.c / out.w / out.h * in.h + row) * in.w + column) * in.c + at % in.c;
      const float value =
          p.type == KR_FLOAT32 ? real(p.input, i) : (float)integer(p.input, p.type, i);
      if (value > most) most = value;
    }
    store(p.output, p.type, at, p.type == KR_FLOAT32 ? 0 : (int32_t)most, most, p.activation);
  }
  return true;
}

// Its log has the parameters, for the test to hold against the reference's own.
static bool softmax(kr_node *node) {
  const kr_softmax p = kr_softmax_of(node);
  char text[80];
  __builtin_snprintf(text, sizeof text, "%d %d %d %a\n", p.multiplier, p.shift, p.diff_min,
                     (double)p.beta);
  kr_log(text);
  return false;
}

#define UNMIXED (TYPES & ~KR_TYPE_BIT(KR_INT32))
KR_KERNEL(CONV_2D) = {.types = TYPES, .prepare = prepare_conv, .eval = conv};
KR_KERNEL(ADD) = {.types = UNMIXED, .prepare = kr_prepare_elementwise, .eval = add};
KR_KERNEL(MAX_POOL_2D) = {.types = TYPES, .prepare = kr_prepare_pool, .eval = max_pool};
KR_KERNEL(SOFTMAX) = {.types = TYPES, .prepare = kr_prepare_softmax, .eval = softmax};

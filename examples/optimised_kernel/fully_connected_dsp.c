// int8 FULLY_CONNECTED for Armv7E-M: two rows of weights at a time, four columns a step.
#include <arm_acle.h>

#include "fixed.h"

typedef struct {
  int32_t units, depth;
  kr_multiplier *multipliers;  // one for each unit
  kr_range range;
} dense;

// Four int8 values, less their zero point, as two pairs of int16.
typedef struct {
  int16x2_t even, odd;
} quad;

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 2, 3));
  const kr_tensor *input = node->inputs[0], *weights = node->inputs[1];
  const kr_tensor *bias = kr_optional_input(node, 2), *output = node->outputs[0];
  KR_ENSURE(kr_is_quantised(input) && kr_is_quantised(weights) && kr_is_quantised(output));
  KR_ENSURE(weights->rank == 2 && weights->count > 0);
  const int32_t units = weights->dims[0], depth = weights->dims[1];
  KR_ENSURE(input->count % depth == 0 && output->count == (int64_t)(input->count / depth) * units);
  KR_ENSURE(!bias || (bias->type == KR_INT32 && bias->count == units));
  KR_ENSURE(weights->scale_count == 1 || weights->scale_count == units);

  dense *op = node->state = kr_persistent(sizeof *op);
  kr_multiplier *multipliers = kr_persistent((size_t)units * sizeof *multipliers);
  if (!op || !multipliers) return false;
  for (int32_t i = 0; i < units; i++) {
    const double scale = weights->scales[weights->scale_count > 1 ? i : 0];
    const double real = (double)input->scale * scale / (double)output->scale;
    if (!kr_quantise_multiplier(real, &multipliers[i])) return false;
  }
  const int32_t activation = kr_option_byte(node, 0, KR_NO_ACTIVATION);
  *op = (dense){units, depth, multipliers, kr_activation_range(activation, output)};
  return true;
}

static inline int16x2_t twice(int32_t value) { return (int16x2_t)((value & 0xFFFF) * 0x10001u); }

static inline quad load(const int8_t *values, int16x2_t offsets) {
  uint32_t word;
  __builtin_memcpy(&word, values, sizeof word);  // one LDR, which need not be aligned
  return (quad){__sxtab16(offsets, word), __sxtab16(offsets, word >> 8 | word << 24)};
}

static inline int32_t add_products(int32_t sum, quad a, quad b) {
  return __smlad(a.odd, b.odd, __smlad(a.even, b.even, sum));
}

// The sums of `x` with two rows, so that each input is loaded and widened once for both.
static void two_sums(const int8_t *x, const int8_t *a, const int8_t *b, int32_t depth,
                     int32_t x_offset, int32_t w_offset, int32_t sums[2]) {
  const int16x2_t x_offsets = twice(x_offset), w_offsets = twice(w_offset);
  int32_t first = 0, second = 0;
  for (int32_t left = depth / 4; left > 0; left--, x += 4, a += 4, b += 4) {
    const quad values = load(x, x_offsets);
    first = add_products(first, values, load(a, w_offsets));
    second = add_products(second, values, load(b, w_offsets));
  }
  for (int32_t i = 0; i < depth % 4; i++) {
    first += (x[i] + x_offset) * (a[i] + w_offset);
    second += (x[i] + x_offset) * (b[i] + w_offset);
  }
  sums[0] = first;
  sums[1] = second;
}

static bool eval(kr_node *node) {
  const dense *op = node->state;
  const kr_tensor *input = node->inputs[0], *weights = node->inputs[1];
  const kr_tensor *bias = kr_optional_input(node, 2), *output = node->outputs[0];
  const int8_t *x = input->data, *end = x + input->count;
  for (int8_t *out = output->data; x < end; x += op->depth) {
    for (int32_t unit = 0; unit < op->units; unit += 2) {
      // A last odd row is paired with itself.
      const int32_t rows = unit + 1 < op->units ? 2 : 1;
      const int8_t *a = (const int8_t *)weights->data + unit * op->depth;
      int32_t sums[2];
      two_sums(x, a, a + (rows - 1) * op->depth, op->depth, -input->zero_point,
               -weights->zero_point, sums);
      for (int32_t i = 0; i < rows; i++) {
        const int32_t sum = sums[i] + (bias ? ((const int32_t *)bias->data)[unit + i] : 0);
        const int32_t steps = kr_requantise(sum, op->multipliers[unit + i]);
        *out++ = kr_stored(steps, output->zero_point, op->range);
      }
    }
  }
  return true;
}

KR_KERNEL(FULLY_CONNECTED) = {
    .types = KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_INT32),
    .prepare = prepare,
    .eval = eval,
};

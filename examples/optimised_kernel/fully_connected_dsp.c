// int8 FULLY_CONNECTED for Armv7E-M: two rows of weights at a time, four columns a step.
#include <arm_acle.h>
#include <string.h>

#include "kr_layers.h"

// Four int8 values, less their zero point, as two pairs of int16.
typedef struct {
  int16x2_t even, odd;
} quad;

static inline int16x2_t twice(int32_t value) { return (int16x2_t)((value & 0xFFFF) * 0x10001u); }

static inline quad load(const int8_t *values, int16x2_t offsets) {
  uint32_t word;
  memcpy(&word, values, sizeof word);  // one LDR, which need not be aligned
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
  const kr_dense p = kr_dense_of(node);
  const int32_t *bias = p.bias;
  const int8_t *x = p.input;
  int8_t *out = p.output;
  for (int32_t row = 0; row < p.rows; row++, x += p.depth) {
    for (int32_t unit = 0; unit < p.units; unit += 2) {
      // A last odd row of weights is paired with itself.
      const int32_t count = unit + 1 < p.units ? 2 : 1;
      const int8_t *a = (const int8_t *)p.weights + unit * p.depth;
      int32_t sums[2];
      two_sums(x, a, a + (count - 1) * p.depth, p.depth, p.input_offset, p.weights_offset, sums);
      for (int32_t i = unit; i < unit + count; i++) {
        const int32_t sum = sums[i - unit] + (bias ? bias[i] : 0);
        *out++ = kr_to_int8(sum, p.multipliers[i], p.shifts[i], p.output_offset, p.activation);
      }
    }
  }
  return true;
}

KR_KERNEL(FULLY_CONNECTED) = {.types = KR_INT8_LAYER, .prepare = kr_prepare_dense, .eval = eval};

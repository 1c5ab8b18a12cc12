// A value in Qn has n integer bits, so it is stored times 2^(31 - n).
#include "fixed.h"

#define Q(n, real) ((int32_t)((real) * (1u << (31 - (n))) + 0.5))
// From this total of powers on, in Q12, every share rounds to zero.
#define FLAT Q(12, 512)

// e^x in Q0, for x <= 0 in Q5: a quartic about -1/8, times a factor for each bit of whole quarters.
static int32_t exp_of_negative(int32_t x) {
  // e^-1/4, e^-1/2, e^-1 and so on.
  static const int32_t factors[] = {Q(0, 0.7788007830714049),   Q(0, 0.6065306597126334),
                                    Q(0, 0.36787944117144233),  Q(0, 0.1353352832366127),
                                    Q(0, 0.01831563888873418),  Q(0, 3.3546262790251185e-4),
                                    Q(0, 1.1253517471925912e-7)};
  if (x == 0) return INT32_MAX;
  int32_t quarters = ~x >> 24;
  const int32_t t = (x + (quarters << 24)) * 32 + Q(0, 0.125);
  const int32_t square = kr_high_multiply(t, t);
  const int32_t cube_and_more =
      kr_high_multiply(square, t) + kr_rounding_shift(kr_high_multiply(square, square), 2);
  const int32_t series =
      t + kr_rounding_shift(kr_high_multiply(cube_and_more, Q(0, 1.0 / 3)) + square, 1);
  const int32_t centre = Q(0, 0.8824969025845955);  // e^-1/8
  int32_t result = centre + kr_high_multiply(centre, series);
  for (const int32_t *factor = factors; quarters; quarters >>= 1, factor++) {
    if (quarters & 1) result = kr_high_multiply(result, *factor);
  }
  return result;
}

// 1 / (2x) in Q0, for x in [1/2, 1) in Q0: three Newton steps from a straight line.
static int32_t half_reciprocal(int32_t x) {
  int32_t estimate = Q(2, 48.0 / 17) + kr_high_multiply(x, -Q(2, 32.0 / 17));
  for (int step = 0; step < 3; step++) {
    estimate += 4 * kr_high_multiply(estimate, Q(2, 1) - kr_high_multiply(x, estimate));
  }
  return estimate >= Q(2, 2) ? INT32_MAX : 2 * estimate;
}

// Of a value `gap` below the largest of its row. It is zero unless the exponent surely fits Q5.
static int32_t power(int32_t gap, kr_multiplier to_exponent) {
  if (gap > Q(5, 31) >> to_exponent.shift) return 0;
  return exp_of_negative(kr_requantise(-gap, to_exponent));
}

static void softmax_row(const int8_t *from, int8_t *to, int32_t depth, kr_multiplier to_exponent) {
  int32_t largest = INT8_MIN, total = 0;
  for (int32_t i = 0; i < depth; i++) {
    if (from[i] > largest) largest = from[i];
  }
  for (int32_t i = 0; i < depth && total < FLAT; i++) {
    total += kr_rounding_shift(power(largest - from[i], to_exponent), 12);
  }
  if (total >= FLAT) {
    memset(to, INT8_MIN, (size_t)depth);
    return;
  }
  // A total of 1 takes 11 doublings to reach 1/2 in Q0, and leaves 23 bits to drop for 256ths.
  int32_t places = 11 + 23;
  for (; total < Q(0, 0.5); total *= 2) places--;
  const int32_t inverse = half_reciprocal(total);
  for (int32_t i = 0; i < depth; i++) {
    const int32_t share = kr_high_multiply(power(largest - from[i], to_exponent), inverse);
    to[i] = kr_stored(kr_rounding_shift(share, places), INT8_MIN, (kr_range){INT8_MIN, INT8_MAX});
  }
}

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 1, 1));
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE(kr_is_quantised(input) && input->rank > 0 && output->count == input->count);
  KR_ENSURE(output->scale == 1.0f / 256 && output->zero_point == INT8_MIN);
  const double step = (double)input->scale * (double)kr_option_float(node, 0, 0);
  KR_ENSURE(step > 0x1p-26);
  kr_multiplier *to_exponent = node->state = kr_persistent(sizeof *to_exponent);
  // From e^-15 down a power rounds to zero both in the total and as a share.
  return to_exponent && kr_quantise_multiplier((step < 15 ? step : 15) * 0x1p26, to_exponent);
}

static bool eval(kr_node *node) {
  const kr_tensor *input = node->inputs[0];
  const kr_multiplier *to_exponent = node->state;
  const int8_t *from = input->data;
  int8_t *to = node->outputs[0]->data;
  const int32_t depth = input->dims[input->rank - 1];
  for (int32_t at = 0; at < input->count; at += depth) {
    softmax_row(from + at, to + at, depth, *to_exponent);
  }
  return true;
}

KR_KERNEL(SOFTMAX) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = prepare, .eval = eval};

// The integer arithmetic of int8 kernels, with TFLite's double rounding.
#ifndef KR_FIXED_H_
#define KR_FIXED_H_

#include "kr_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

// The real number mantissa * 2^(shift - 31).
typedef struct {
  int32_t mantissa, shift;
} kr_multiplier;

typedef struct {
  int32_t low, high;
} kr_range;

// TFLite's ActivationFunctionType. Kernels treat later codes as none.
enum { KR_NO_ACTIVATION, KR_RELU, KR_RELU_N1_TO_1, KR_RELU6 };

// False unless 0 <= real < 2^30. Below 2^-32 the multiplier is zero.
bool kr_quantise_multiplier(double real, kr_multiplier *multiplier);
// Ties go away from zero. The result stops at +-2^30, which leaves room for a zero point.
int32_t kr_round(float x);
// What a fused activation leaves of the range of an int8 tensor.
kr_range kr_activation_range(int32_t activation, const kr_tensor *output);
// Whether a tensor is int8, with a positive scale and a zero point that it can store.
bool kr_is_quantised(const kr_tensor *tensor);

// The product of two fractions of 32 bits. Ties round up, and -1 * -1 saturates.
static inline int32_t kr_high_multiply(int32_t a, int32_t b) {
  const int64_t product = ((int64_t)a * b + (1 << 30)) >> 31;
  return product > INT32_MAX ? INT32_MAX : (int32_t)product;
}

// x / 2^places for 0 to 31 places, with ties away from zero.
static inline int32_t kr_rounding_shift(int32_t x, int32_t places) {
  const uint32_t half = (1u << places) >> 1;
  if (x >= 0) return (int32_t)(((uint32_t)x + half) >> places);
  return (int32_t)(0u - ((half - (uint32_t)x) >> places));
}

static inline int32_t kr_requantise(int32_t x, kr_multiplier m) {
  if (m.shift > 0) return kr_high_multiply((int32_t)((uint32_t)x << m.shift), m.mantissa);
  return kr_rounding_shift(kr_high_multiply(x, m.mantissa), -m.shift);
}

// x + zero_point, clamped to `range`.
static inline int8_t kr_stored(int32_t x, int32_t zero_point, kr_range range) {
  if (x < range.low - zero_point) return (int8_t)range.low;
  if (x > range.high - zero_point) return (int8_t)range.high;
  return (int8_t)(x + zero_point);
}

#ifdef __cplusplus
}
#endif
#endif  // KR_FIXED_H_

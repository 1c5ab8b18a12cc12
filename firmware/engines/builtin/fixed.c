#include "fixed.h"

bool kr_quantise_multiplier(double real, kr_multiplier *multiplier) {
  const bool scales_are_in_range = real >= 0 && real < 0x1p30;
  KR_ENSURE(scales_are_in_range);
  uint64_t bits;
  memcpy(&bits, &real, sizeof bits);
  // An IEEE 754 double is 0.1f * 2^(e - 1022) in binary, with 11 bits of e above 52 of f.
  const uint64_t one = (uint64_t)1 << 52;
  const uint32_t mantissa = (uint32_t)(((one | (bits & (one - 1))) + (1 << 21)) >> 22);
  const uint32_t carry = mantissa >> 31;
  const int32_t shift = (int32_t)((bits >> 52 & 0x7FF) + carry) - 1022;
  *multiplier = (kr_multiplier){(int32_t)(mantissa >> carry), shift};
  if (shift < -31) *multiplier = (kr_multiplier){0, 0};
  return true;
}

int32_t kr_round(float x) {
  if (!(x > -0x1p30f)) return -(1 << 30);
  if (x > 0x1p30f) return 1 << 30;
  const int32_t whole = (int32_t)x;
  return whole + (int32_t)((x - (float)whole) * 2);
}

static int32_t limit(float real, const kr_tensor *output) {
  const kr_range any = {INT8_MIN, INT8_MAX};
  return kr_stored(kr_round(real / output->scale), output->zero_point, any);
}

kr_range kr_activation_range(int32_t activation, const kr_tensor *output) {
  switch (activation) {
    case KR_RELU:
      return (kr_range){limit(0, output), INT8_MAX};
    case KR_RELU_N1_TO_1:
      return (kr_range){limit(-1, output), limit(1, output)};
    case KR_RELU6:
      return (kr_range){limit(0, output), limit(6, output)};
    default:
      return (kr_range){INT8_MIN, INT8_MAX};
  }
}

bool kr_is_quantised(const kr_tensor *tensor) {
  return tensor->type == KR_INT8 && tensor->scale > 0 && tensor->zero_point >= INT8_MIN &&
         tensor->zero_point <= INT8_MAX;
}

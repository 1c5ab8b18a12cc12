// For zig, which has no C library for a bare chip: the functions that its runtime defines, and
// those that follow exactly from them. For any other, the build's error says how to get a whole
// library.
#ifndef KR_MATH_H_
#define KR_MATH_H_

#ifdef __cplusplus
extern "C" {
#endif

#define INFINITY __builtin_inff()
#define NAN __builtin_nanf("")
#define HUGE_VAL __builtin_huge_val()
#define HUGE_VALF __builtin_huge_valf()
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476

#define isnan(x) __builtin_isnan(x)
#define isinf(x) __builtin_isinf(x)
#define isfinite(x) __builtin_isfinite(x)
#define isnormal(x) __builtin_isnormal(x)
#define signbit(x) __builtin_signbit(x)

// `type` is double or float, and `f` the suffix of its functions.
#define KR_MATH(type, f)                                                                 \
  type exp##f(type), exp2##f(type), log##f(type), log2##f(type), log10##f(type);         \
  type sin##f(type), cos##f(type), tan##f(type), fmod##f(type, type);                    \
  type floor##f(type), ceil##f(type), trunc##f(type), round##f(type);                    \
  type fmin##f(type, type), fmax##f(type, type), fma##f(type, type, type);               \
  type fabs##f(type), sqrt##f(type);                                                     \
  static inline type copysign##f(type x, type y) { return __builtin_copysign##f(x, y); } \
  static inline long lround##f(type x) { return (long)round##f(x); }                     \
  static inline long long llround##f(type x) { return (long long)round##f(x); }          \
  static inline type rint##f(type x) {                                                   \
    return fabs##f(x - trunc##f(x)) == (type)0.5 ? 2 * round##f(x / 2) : round##f(x);    \
  }                                                                                      \
  static inline type nearbyint##f(type x) { return rint##f(x); }                         \
  static inline long lrint##f(type x) { return (long)rint##f(x); }

KR_MATH(double, )
KR_MATH(float, f)
#undef KR_MATH

static inline double frexp(double x, int *exponent) {
  *exponent = 0;
  if (x == 0 || !isfinite(x)) return x;
  for (; fabs(x) >= 1; ++*exponent) x /= 2;
  for (; fabs(x) < 0.5; --*exponent) x *= 2;
  return x;
}

static inline double ldexp(double x, int exponent) {
  int own;
  x = frexp(x, &own);
  exponent = exponent > 4096 ? 4096 : exponent < -4096 ? -4096 : exponent;
  exponent += own;
  for (; exponent > 0; exponent--) x *= 2;
  // Only the last step may reach the subnormal numbers, so that the result is rounded once.
  for (; exponent < -1000; exponent++) x /= 2;
  double factor = 1;
  for (; exponent < 0; exponent++) factor /= 2;
  return x * factor;
}

static inline float frexpf(float x, int *exponent) { return (float)frexp((double)x, exponent); }
static inline float ldexpf(float x, int exponent) { return (float)ldexp((double)x, exponent); }

// A freestanding compiler would otherwise make a call where the core has an instruction.
#define fabsf(x) __builtin_fabsf(x)
#define sqrtf(x) __builtin_sqrtf(x)
#define fmaf(x, y, z) __builtin_fmaf(x, y, z)

#ifdef __cplusplus
}
#endif
#endif  // KR_MATH_H_

// For zig, which has no C library for a bare chip. As the standard asks, it has no include guard.
#include "kr_engine.h"

#undef assert
#ifdef NDEBUG
#define assert(condition) ((void)0)
#else
#define assert(condition) \
  ((condition) ? (void)0 : (kr_log("assertion failed: " #condition "\n"), __builtin_trap()))
#endif

#if !defined(__cplusplus) && !defined(static_assert)
#define static_assert _Static_assert
#endif

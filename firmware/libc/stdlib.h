// For zig, which has no C library for a bare chip. There is no heap.
#ifndef KR_STDLIB_H_
#define KR_STDLIB_H_

#include <stddef.h>

#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1

static inline int abs(int x) { return x < 0 ? -x : x; }
static inline long labs(long x) { return x < 0 ? -x : x; }
static inline long long llabs(long long x) { return x < 0 ? -x : x; }

// A trap, so that the case is a crash with the caller's line.
#define abort() __builtin_trap()

#endif  // KR_STDLIB_H_

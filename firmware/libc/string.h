// For zig, which has no C library for a bare chip. What is only declared is in its runtime.
#ifndef KR_STRING_H_
#define KR_STRING_H_

#include "kr_libc.h"

#ifdef __cplusplus
extern "C" {
#endif

void *(memmove)(void *to, const void *from, size_t count);
int(memcmp)(const void *a, const void *b, size_t count);
size_t(strlen)(const char *text);

// A freestanding compiler would otherwise make a call even to copy one word.
#define memcpy(...) __builtin_memcpy(__VA_ARGS__)
#define memset(...) __builtin_memset(__VA_ARGS__)
#define memmove(...) __builtin_memmove(__VA_ARGS__)

static inline void *memchr(const void *bytes, int value, size_t count) {
  for (const unsigned char *at = (const unsigned char *)bytes; count--; at++) {
    if (*at == (unsigned char)value) return (void *)at;
  }
  return NULL;
}

static inline int strncmp(const char *a, const char *b, size_t count) {
  for (; count && *a && *a == *b; count--) a++, b++;
  return count ? (unsigned char)*a - (unsigned char)*b : 0;
}

static inline int strcmp(const char *a, const char *b) { return strncmp(a, b, (size_t)-1); }

#ifdef __cplusplus
}
#endif
#endif  // KR_STRING_H_

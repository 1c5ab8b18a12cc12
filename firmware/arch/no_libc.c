// For a GCC that comes with no C library, as Debian's for RISC-V does. zig has its own of these.
#if !defined(__clang__) && !__has_include(<string.h>)
#include "kr_libc.h"

// Volatile, or the compiler would turn each loop into a call of the function that it is in.
void *memcpy(void *to, const void *from, size_t count) {
  for (size_t i = 0; i < count; i++) ((volatile char *)to)[i] = ((const char *)from)[i];
  return to;
}

void *memset(void *to, int value, size_t count) {
  for (size_t i = 0; i < count; i++) ((volatile char *)to)[i] = (char)value;
  return to;
}
#endif

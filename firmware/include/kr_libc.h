// All that the firmware needs of a C library. A freestanding compiler has these but no string.h.
#ifndef KR_LIBC_H_
#define KR_LIBC_H_

#if __STDC_HOSTED__
#include <string.h>
#else
#include <stddef.h>
#ifdef __cplusplus
extern "C" {
#endif
// In parentheses, since a string.h may have made them macros too.
void *(memcpy)(void *to, const void *from, size_t count);
void *(memset)(void *to, int value, size_t count);
#ifdef __cplusplus
}
#endif
#endif

#endif  // KR_LIBC_H_

// What kernels of Edge Impulse's fork call in its porting layer. The user's own take precedence.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "edge-impulse-sdk/porting/ei_classifier_porting.h"
#include "kr_engine.h"

__attribute__((weak)) void *ei_malloc(size_t size) { return malloc(size); }

__attribute__((weak)) void *ei_calloc(size_t count, size_t size) { return calloc(count, size); }

__attribute__((weak)) void ei_free(void *memory) { free(memory); }

__attribute__((weak)) void ei_printf(const char *format, ...) {
  char text[256];
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  kr_log(text);
}

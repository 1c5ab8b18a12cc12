// Sends TFLM's log to the host. It takes the place of the library's own debug_log.cc.
#include <stdarg.h>
#include <stdio.h>

#include "kr_engine.h"
#include "kr_tflm.h"

#if KR_TFLM_LOG_TAKES_FORMAT
extern "C" int DebugVsnprintf(char *buffer, size_t size, const char *format, va_list arguments) {
  return vsnprintf(buffer, size, format, arguments);
}

void DebugLog(const char *format, va_list arguments) {
  char text[256];
  vsnprintf(text, sizeof text, format, arguments);
  kr_log(text);
}
#else
void DebugLog(const char *text) { kr_log(text); }
#endif

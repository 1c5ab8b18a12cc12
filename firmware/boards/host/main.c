// The runner as a host process, on standard input and output.
#include <stdio.h>

#include "kr_port.h"

#ifdef _WIN32
#include <fcntl.h>
#include <io.h>
#else
#include <unistd.h>
#endif

// Well within the 1 MB that the main thread has on Windows.
#define WATCHED_STACK (128 * 1024)

static size_t stdin_read(uint8_t *bytes, size_t capacity) {
  const long count = (long)read(0, bytes, (unsigned)capacity);
  return count > 0 ? (size_t)count : 0;
}

static void stdout_write(const uint8_t *bytes, size_t count) {
  fwrite(bytes, 1, count, stdout);
  fflush(stdout);
}

int main(void) {
#ifdef _WIN32
  _setmode(0, _O_BINARY);
  _setmode(1, _O_BINARY);
#endif
  static uint8_t memory[64 << 20];
  const kr_port port = {
      .memory = memory,
      .memory_size = sizeof memory,
      .read = stdin_read,
      .write = stdout_write,
      .stack_limit = (uint8_t *)((uintptr_t)__builtin_frame_address(0) - WATCHED_STACK),
  };
  kr_serve(&port);
  return 0;
}

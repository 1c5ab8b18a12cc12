// What start-up is like on every architecture.
#include "board.h"
#include "kr_libc.h"

#ifdef KR_RTT
#if __ARM_ARCH_ISA_THUMB < 2
#define KR_RTT_BELL 0xE000ED1C  // SHPR2: the priority of SVCall, which this firmware never takes
#endif
#include "kr_rtt.h"
#endif

// Defined by sections.ld.
extern uint8_t kr_data_start[], kr_data_end[], kr_data_image[], kr_bss_start[], kr_bss_end[];
extern uint8_t kr_stack_limit[], kr_free_start[], kr_free_end[], kr_note_start[], kr_note_end[];
extern void (*kr_init_start[])(void), (*kr_init_end[])(void);

// An ELF note has three words and its owner's name, "GNU", before its content.
#define NOTE_HEADER 16

static size_t span(const void *start, const void *end) { return (uintptr_t)end - (uintptr_t)start; }

#ifdef KR_SEMIHOSTING
// Arm's "Semihosting for AArch32 and AArch64", which RISC-V follows.
enum { SYS_OPEN = 1, SYS_WRITE = 5, SYS_READ = 6, SYS_EXIT = 0x18 };
enum { MODE_READ = 1, MODE_WRITE = 5, APPLICATION_EXIT = 0x20026 };

static uintptr_t console_in, console_out;

static uintptr_t open_console(uintptr_t mode) {
  const uintptr_t arguments[] = {(uintptr_t)":tt", mode, 3};
  return (uintptr_t)kr_semihost(SYS_OPEN, arguments);
}

// Reads and writes return the number of bytes that were not moved.
static size_t transfer(uint32_t operation, uintptr_t handle, const uint8_t *bytes, size_t count) {
  const uintptr_t arguments[] = {handle, (uintptr_t)bytes, count};
  const size_t left = (size_t)kr_semihost(operation, arguments);
  return left < count ? count - left : 0;
}

static size_t console_read(uint8_t *bytes, size_t capacity) {
  return transfer(SYS_READ, console_in, bytes, capacity);
}

static void console_write(const uint8_t *bytes, size_t count) {
  for (size_t sent = 1; count && sent; bytes += sent, count -= sent) {
    sent = transfer(SYS_WRITE, console_out, bytes, count);
  }
}
#endif

void kr_halt(void) {
  for (;;) {
#ifdef KR_SEMIHOSTING
    kr_semihost(SYS_EXIT, (const void *)APPLICATION_EXIT);
#endif
  }
}

void kr_start(void (*reset)(void)) {
  memcpy(kr_data_start, kr_data_image, span(kr_data_start, kr_data_end));
  memset(kr_bss_start, 0, span(kr_bss_start, kr_bss_end));

  static kr_port port;
  port.memory = kr_free_start;
  port.memory_size = span(kr_free_start, kr_free_end);
  port.stack_limit = kr_stack_limit;
  port.reset = reset;
  if (span(kr_note_start, kr_note_end) > NOTE_HEADER) {
    port.build_id = kr_note_start + NOTE_HEADER;
    port.build_id_size = span(port.build_id, kr_note_end);
  }
  kr_board_init(&port);
#ifdef KR_SEMIHOSTING
  console_in = open_console(MODE_READ);
  console_out = open_console(MODE_WRITE);
  port.read = console_read;
  port.write = console_write;
  port.announces_start = 1;
#elif defined(KR_RTT)
  kr_rtt_init(&port);
#endif

  for (size_t i = 0; i < span(kr_init_start, kr_init_end) / sizeof *kr_init_start; i++) {
    kr_init_start[i]();
  }
  kr_serve(&port);
}

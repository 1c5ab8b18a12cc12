// What start-up is like on every architecture.
#include "board.h"
#include "kr_libc.h"

#ifdef KR_RTT
#if __ARM_ARCH_ISA_THUMB < 2
#define KR_RTT_BELL 0xE000ED1C  // SHPR2: the priority of SVCall, which this firmware never takes
#endif
#ifdef KR_CHIP_CACHES
#define KR_RTT_PLACE __attribute__((section(".bss.kr_uncached")))
#endif
#include "kr_rtt.h"
#endif

// Defined by sections.ld.
extern uint8_t kr_data_start[], kr_data_end[], kr_data_image[], kr_bss_start[], kr_bss_end[];
extern uint8_t kr_stack_limit[], kr_free_start[], kr_free_end[], kr_note_start[], kr_note_end[];
extern uint8_t kr_text_start[], kr_image_end[];
extern void (*kr_init_start[])(void), (*kr_init_end[])(void);

// An ELF note has three words and its owner's name, "GNU", before its content.
#define NOTE_HEADER 16

static size_t span(const void *start, const void *end) { return (uintptr_t)end - (uintptr_t)start; }

#ifdef KR_SEMIHOSTING
#include "../runner/bytes.h"
#include "semihosting.h"

enum { MODE_READ = 1, MODE_WRITE = 5, INTERNAL_ERROR = 0x20024 };
// The first two handles that an emulator gives.
enum { CONSOLE_IN = 1, CONSOLE_OUT };

// They outlast a reset of the chip, and nothing may be opened once a kernel has run.
static void open_console(void) {
  const uintptr_t handle = CONSOLE_OUT;
  if (KR_SEMIHOST(SYS_ISTTY, &handle) != -1) return;
  const uintptr_t in[] = {(uintptr_t)":tt", MODE_READ, 3}, out[] = {in[0], MODE_WRITE, 3};
  KR_SEMIHOST(SYS_OPEN, in);
  KR_SEMIHOST(SYS_OPEN, out);
}

// An instrument passes over it, for its name.
__attribute__((noinline)) uint32_t kr_unwatched_hash(uint32_t hash, const volatile void *start,
                                                     size_t bytes) {
  const volatile uint32_t *words = start;
  for (size_t i = 0; i < bytes / 4; i++) hash = KR_HASH_STEP(hash, words[i]);
  return hash;
}

uint32_t kr_code_hash(void) {
  return kr_unwatched_hash(0, kr_text_start, span(kr_text_start, kr_image_end));
}

// Reads and writes return the number of bytes that were not moved.
static size_t moved(size_t count, int32_t left) {
  return (size_t)left < count ? count - (size_t)left : 0;
}

static size_t console_read(uint8_t *bytes, size_t capacity) {
  const uintptr_t arguments[] = {CONSOLE_IN, (uintptr_t)bytes, capacity};
  return moved(capacity, KR_SEMIHOST(SYS_READ, arguments));
}

static void console_write(const uint8_t *bytes, size_t count) {
  for (size_t sent = 1; count && sent; bytes += sent, count -= sent) {
    const uintptr_t arguments[] = {CONSOLE_OUT, (uintptr_t)bytes, count};
    sent = moved(count, KR_SEMIHOST(SYS_WRITE, arguments));
  }
}
#endif

void kr_halt(void) {
  for (;;) {
#ifdef KR_SEMIHOSTING
    // QEMU then exits with 1. Its 0 is left to mean that a signal has ended it.
    KR_SEMIHOST(SYS_EXIT, (const void *)INTERNAL_ERROR);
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
  open_console();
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

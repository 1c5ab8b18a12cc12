// The instrument: a library of the host that an emulator loads, and tells of each access and block.
//
// It reads its settings from the file that KERNELRIG_INSTRUMENT names, and appends what it sees to
// that name with ".seen" added. Both hold lines of a word and decimal numbers.
// harness/kernelrig/targets/instrument.py is the other end.
#ifndef KR_INSTRUMENT_H_
#define KR_INSTRUMENT_H_

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define KR_SETTINGS_VARIABLE "KERNELRIG_INSTRUMENT"

#ifdef _WIN32
#define KR_EXPORT __declspec(dllexport)
#else
#define KR_EXPORT __attribute__((visibility("default")))
#endif

typedef struct {
  uint32_t start, bytes;
} kr_span;

static inline bool kr_holds(kr_span span, uint32_t address, uint32_t bytes) {
  return bytes <= span.bytes && address - span.start <= span.bytes - bytes;
}

typedef struct {
  kr_span mailbox, teller, code, ram, stack;
  bool accesses, coverage, footprints, calls, is_riscv, traps_unaligned;
  FILE *seen;
  // How many the runner has sent.
  uint64_t messages;
  // Of the job that is running, or 0.
  uint32_t tag;
  // Whether a kernel is running in a pass that is watched. No other access matters.
  bool is_in_kernel;
  // Whether that is the twin's pass, in which only its arrays matter.
  bool is_twin;
  // Optional, and called when these may have changed.
  void (*on_stage)(void);
  // Null until the emulator's side knows how to read the twin's record of the stack.
  uint8_t (*read_shadow)(uint32_t granule);
  // Not 0 while interrupts are to be played.
  uint32_t interrupt_seed;
} kr_instrument;

extern kr_instrument instrument;

// These end the emulator, as a failure of the rig, if a file cannot be read or written.
void kr_instrument_start(void);

// Writes a line at once, since the emulator may be killed at any time.
void kr_report(const char *format, ...);
void kr_flush_reports(void);

// For each read of the mailbox.
void kr_on_letter(uint32_t address);

#endif  // KR_INSTRUMENT_H_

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
  kr_span mailbox, teller, code, ram;
  bool accesses, coverage, footprints;
  FILE *seen;
  // Of the job that is running, or 0.
  uint32_t tag;
} kr_instrument;

extern kr_instrument instrument;

// Returns false, with a message on standard error, if the settings cannot be read.
bool kr_instrument_start(void);
void kr_on_access(uint32_t pc, uint32_t address, uint32_t bytes, bool is_write);
// Writes a line at once, since the emulator may be killed at any time.
void kr_report(const char *format, ...);

#endif  // KR_INSTRUMENT_H_

#include "blocks.h"

#include <stdlib.h>

#include "calls.h"

enum { FELL = 1, JUMPED = 2, HELPER = 4, UNWATCHED = 8 };

// One for each two bytes of code, since no instruction is shorter.
static struct place {
  uint32_t last_job;
  uint16_t longest_block, longest_in_job;
  uint8_t flags;
} *places;
static uint32_t last_end, callers_end;

static struct place *place(uint32_t address) {
  return &places[(address - instrument.code.start) / 2];
}

void kr_blocks_start(kr_span code) { places = calloc(code.bytes / 2 + 2, sizeof *places); }

static void mark(kr_span function, uint8_t flag) {
  for (uint32_t i = 0; i < function.bytes; i += 2) place(function.start + i)->flags |= flag;
}

void kr_blocks_mark_helper(kr_span helper) { mark(helper, HELPER); }

void kr_blocks_mark_unwatched(kr_span function) { mark(function, UNWATCHED); }

static bool is_marked(uint32_t pc, uint8_t flag) {
  return kr_holds(instrument.code, pc, 1) && place(pc)->flags & flag;
}

bool kr_blocks_is_helper(uint32_t pc) { return is_marked(pc, HELPER); }

bool kr_blocks_is_unwatched(uint32_t pc) { return is_marked(pc, UNWATCHED); }

void kr_blocks_break_chain(void) { last_end = 0; }

static char footprint[1 << 16];
static size_t footprint_length;

void kr_blocks_report_footprint(void) {
  if (footprint_length) kr_report("footprint %s\n", footprint);
  footprint_length = 0;
}

static void add_to_footprint(struct place *first, uint32_t start, uint32_t bytes) {
  static uint32_t blocks_run;
  if (first->last_job != instrument.tag || first->longest_in_job < bytes) {
    first->last_job = instrument.tag;
    first->longest_in_job = (uint16_t)bytes;
    footprint_length +=
        (size_t)snprintf(footprint + footprint_length, 17, "%08x%08x", start, bytes);
  }
  // A job that hangs never ends, so its footprint goes out from time to time.
  if (footprint_length + 17 > sizeof footprint || ++blocks_run % (1 << 20) == 0) {
    kr_blocks_report_footprint();
  }
}

void kr_on_caller(uint32_t end) { callers_end = end; }

void kr_on_block(uint32_t start, uint32_t bytes) {
  if (!instrument.tag || !kr_holds(instrument.code, start, bytes)) return;
  if (instrument.calls) kr_calls_on_block(start, bytes);
  struct place *first = place(start);
  if (!(first->flags & HELPER)) kr_on_caller(start + bytes);
  if (instrument.footprints && !instrument.is_twin) add_to_footprint(first, start, bytes);
  if (!instrument.coverage || instrument.is_twin) return;
  const uint8_t way = start == last_end ? FELL : JUMPED;
  if (last_end && !(place(last_end)->flags & way)) {
    place(last_end)->flags |= way;
    kr_report("%s %u 0\n", way == FELL ? "fell" : "jumped", last_end);
  }
  if (first->longest_block < bytes) {
    first->longest_block = (uint16_t)bytes;
    kr_report("ran %u %u\n", start, bytes);
  }
  last_end = start + bytes;
}

uint32_t kr_blocks_caller(uint32_t pc) { return kr_blocks_is_helper(pc) ? callers_end - 1 : 0; }

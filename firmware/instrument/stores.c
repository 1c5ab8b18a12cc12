#include "stores.h"

#include <stdlib.h>

#include "blocks.h"

// One for each byte of the memory that cases use.
static uint32_t *writers;

static uint32_t *writers_of(kr_span span) {
  if (!kr_holds(instrument.ram, span.start, span.bytes)) return NULL;
  if (!writers && !(writers = calloc(instrument.ram.bytes, sizeof *writers))) abort();
  return writers + (span.start - instrument.ram.start);
}

void kr_stores_add(uint32_t pc, kr_span written) {
  uint32_t *const bytes = writers_of(written);
  const uint32_t caller = kr_blocks_caller(pc);
  for (uint32_t i = 0; bytes && i < written.bytes; i++) bytes[i] = caller ? caller : pc;
}

void kr_stores_report(uint32_t step, uint32_t index, kr_span output) {
  const uint32_t *const bytes = writers_of(output);
  if (!bytes) return;
  fprintf(instrument.seen, "wrote %u %u", step, index);
  for (uint32_t start = 0, end = 0; start < output.bytes; start = end) {
    while (end < output.bytes && bytes[end] == bytes[start]) end++;
    fprintf(instrument.seen, " %u %u", end - start, bytes[start]);
  }
  kr_report("\n");
}

void kr_stores_forget(void) {
  free(writers);
  writers = NULL;
}

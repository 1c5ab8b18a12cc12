#include "arrays.h"

#include <stdlib.h>
#include <string.h>

#include "accesses.h"
#include "blocks.h"

static uint8_t shadow_at(uint32_t granule) {
  return granule < instrument.stack.bytes / 8 ? instrument.read_shadow(granule) : 0;
}

#include "../twin/poison.h"

// In order of address.
static struct variable {
  kr_span span;
  uint32_t end_of_margin;
} *variables;
static size_t variable_count;

static size_t count_up_to(uint32_t address) {
  size_t low = 0;
  for (size_t high = variable_count; low < high;) {
    const size_t middle = (low + high) / 2;
    if (variables[middle].span.start <= address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

void kr_arrays_add_static(kr_span span, uint32_t bytes_with_margin) {
  const size_t at = count_up_to(span.start);
  // The firmware tells of each one again after a reset.
  if (at && variables[at - 1].span.start == span.start) return;
  if (!(variables = realloc(variables, ++variable_count * sizeof *variables))) abort();
  memmove(variables + at + 1, variables + at, (variable_count - 1 - at) * sizeof *variables);
  variables[at] = (struct variable){span, span.start + bytes_with_margin};
}

static void check_stack(uint32_t pc, uint32_t offset, uint32_t bytes, bool is_write) {
  if (!kr_is_poisoned(offset)) return;
  // clang's own code writes to the first word of a frame as it leaves it.
  if (shadow_at(offset / KR_GRANULE) == KR_BEFORE_FRAME && offset % 32 == 0) return;
  uint32_t distance;
  const kr_side side = kr_side_of_poison(offset, &distance);
  kr_accesses_note(pc, is_write, KR_ROLE_STACK, 0, side,
                   distance + (bytes - 1) * (side == KR_AFTER));
}

static void check_statics(uint32_t pc, uint32_t address, uint32_t bytes, bool is_write) {
  const size_t at = count_up_to(address);
  const struct variable *v = at ? &variables[at - 1] : NULL;
  if (!v || kr_holds(v->span, address, 1) || address >= v->end_of_margin) return;
  const uint32_t past = address - v->span.start - v->span.bytes;
  const uint32_t next = at < variable_count ? v[1].span.start : UINT32_MAX;
  if (next - address < past) {
    kr_accesses_note(pc, is_write, KR_ROLE_STATIC, next, KR_BEFORE, next - address);
  } else {
    kr_accesses_note(pc, is_write, KR_ROLE_STATIC, v->span.start, KR_AFTER, past + bytes);
  }
}

void kr_arrays_check(uint32_t pc, uint32_t address, uint32_t bytes, bool is_write) {
  // A helper may read whole words, and the twin has checked what was asked of it.
  if (!is_write && kr_blocks_caller(pc)) return;
  if (!kr_holds(instrument.stack, address, 1)) {
    check_statics(pc, address, bytes, is_write);
  } else if (instrument.read_shadow) {
    check_stack(pc, address - instrument.stack.start, bytes, is_write);
  }
}

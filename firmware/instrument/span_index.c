#include "span_index.h"

#include <stdlib.h>

// From the highest start to the lowest. `reach` is the furthest end of this span and all later
// ones.
static struct entry {
  uint32_t start, reach, number;
} *entries;
static size_t count, capacity;

void kr_index_clear(void) { count = 0; }

void kr_index_add(kr_span span, uint32_t number) {
  if (count == capacity) {
    capacity = 2 * capacity + 64;
    if (!(entries = realloc(entries, capacity * sizeof *entries))) abort();
  }
  size_t at = count++;
  for (; at && entries[at - 1].start < span.start; at--) entries[at] = entries[at - 1];
  uint32_t reach = span.start + span.bytes;
  if (at + 1 < count && entries[at + 1].reach > reach) reach = entries[at + 1].reach;
  entries[at] = (struct entry){span.start, reach, number};
  while (at-- && entries[at].reach < reach) entries[at].reach = reach;
}

static size_t count_above(uint32_t address) {
  size_t low = 0;
  for (size_t high = count; low < high;) {
    const size_t middle = (low + high) / 2;
    if (entries[middle].start > address) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

uint32_t kr_index_last_before(uint32_t address) {
  const size_t at = count_above(address);
  return at < count ? entries[at].number : UINT32_MAX;
}

kr_span kr_index_gap(kr_span room, uint32_t address) {
  const size_t at = count_above(address);
  uint32_t start = room.start, end = room.start + room.bytes;
  if (at < count && entries[at].reach > start) start = entries[at].reach;
  if (at && entries[at - 1].start < end) end = entries[at - 1].start;
  return (kr_span){start, start < end ? end - start : 0};
}

#include "accesses.h"

#include <stdlib.h>
#include <string.h>

#include "../include/kr_engine.h"
#include "arrays.h"
#include "blocks.h"
#include "instructions.h"
#include "span_index.h"
#include "stores.h"

#define MOST_SITES 64
#define REMEMBERED_INSTRUCTIONS 1024
// The core's own registers, such as its cycle counter.
#define SYSTEM_REGISTERS 0xE0000000u

typedef struct {
  kr_span span;
  uint32_t role, index;
  bool is_used, is_output;
} buffer;

typedef struct {
  uint32_t pc, caller, is_write, buffer, side, distance, reported, first_address;
} site;

// In a site's `buffer`, these stand for what is no buffer. A static's address is `first_address`.
#define OF_ROLE(role) (UINT32_MAX - (role))

typedef struct {
  kr_span *items;
  size_t count;
} spans;

static const kr_span NOWHERE, EVERYWHERE = {0, UINT32_MAX};
static spans image, records;
static buffer *buffers;
static size_t buffer_count, site_count;
static site sites[MOST_SITES];
// The buffer that an instruction last kept within. It is tried first.
static struct {
  uint32_t pc, buffer;
} habits[REMEMBERED_INSTRUCTIONS];
// Of the job's first pass, while its second runs. Both have the same buffers in the same order.
static struct {
  buffer *buffers;
  size_t buffer_count, site_count;
  site sites[MOST_SITES];
} earlier;
static kr_stage stage;
static uint32_t step, step_of_last_eval;

static void *grown(void *items, size_t count, size_t size) {
  if (!(items = realloc(items, (count + 1) * size))) abort();
  return items;
}

static const kr_span *holder_among(const spans *list, uint32_t address, uint32_t bytes) {
  for (size_t i = 0; i < list->count; i++) {
    if (kr_holds(list->items[i], address, bytes)) return &list->items[i];
  }
  return NULL;
}

static void add_span(spans *list, kr_span span) {
  if (holder_among(list, span.start, span.bytes)) return;
  list->items = grown(list->items, list->count, sizeof span);
  list->items[list->count++] = span;
}

void kr_accesses_allow_always(kr_span span) { add_span(&image, span); }

void kr_accesses_allow(kr_span span) { add_span(&records, span); }

void kr_accesses_begin_pass(bool is_second) {
  free(earlier.buffers);
  earlier.buffers = buffers, buffers = NULL;
  earlier.buffer_count = is_second ? buffer_count : 0;
  earlier.site_count = is_second ? site_count : 0;
  memcpy(earlier.sites, sites, site_count * sizeof *sites);
  if (buffer_count) memset(habits, 0, sizeof habits);
  records.count = buffer_count = site_count = 0;
  kr_index_clear();
  stage = KR_OUTSIDE_KERNEL;
  kr_stores_forget();
}

void kr_accesses_add_buffer(uint32_t role, uint32_t index, kr_span span) {
  const uint32_t band = role == KR_ROLE_MODEL ? 0 : KR_GUARD_BYTES;
  kr_index_add((kr_span){span.start - band, span.bytes + 2 * band}, (uint32_t)buffer_count);
  buffers = grown(buffers, buffer_count, sizeof *buffers);
  buffers[buffer_count++] = (buffer){span, role, index, false, false};
}

void kr_accesses_use(uint32_t address, bool is_output) {
  for (buffer *b = buffers; b < buffers + buffer_count; b++) {
    if (b->span.start == address) b->is_used = true, b->is_output |= is_output;
  }
}

void kr_accesses_end_node(void) {
  for (buffer *b = buffers; b < buffers + buffer_count; b++) {
    if (b->is_output && b->role == KR_ROLE_TENSOR && kr_stores_are_wanted() &&
        !instrument.is_twin) {
      kr_stores_report(step_of_last_eval, b->index, b->span);
    }
    b->is_used = b->is_output = false;
  }
  kr_stores_forget();
}

static void report(site *s) {
  const buffer other = {.role = OF_ROLE(s->buffer), .index = s->first_address};
  const buffer *b = s->buffer < buffer_count ? &buffers[s->buffer] : &other;
  kr_report("%s %u %u %u %u %u %u %u %u %u\n", earlier.buffer_count ? "again" : "access", s->pc,
            s->caller, s->is_write, b->role, b->index, s->side, s->reported = s->distance, stage,
            step);
}

void kr_accesses_set_stage(kr_stage next, uint32_t next_step) {
  for (site *s = sites; s < sites + site_count; s++) {
    if (s->distance != s->reported) report(s);
  }
  stage = next, step = next_step;
  if (stage == KR_IN_EVAL) step_of_last_eval = step;
}

static bool is_tensor(const buffer *b) {
  return b->role == KR_ROLE_TENSOR || b->role == KR_ROLE_CONSTANT;
}

// Outside an eval the engine does not say which tensors are the node's.
static bool may_read(const buffer *b) { return b->is_used || !is_tensor(b) || stage != KR_IN_EVAL; }

static bool may_write(const buffer *b) {
  return is_tensor(b) ? b->is_output : b->role != KR_ROLE_MODEL;
}

static bool may_touch(const buffer *b, bool is_write) {
  return is_write ? may_write(b) : may_read(b);
}

// To the access's furthest byte, from 1. It is 0 for an access within the buffer.
static uint32_t distance_from(const buffer *b, uint32_t address, uint32_t bytes) {
  if (address < b->span.start) return b->span.start - address;
  const uint32_t reach = address - b->span.start + bytes;
  return reach > b->span.bytes ? reach - b->span.bytes : 0;
}

// An address does not say which pointer it came from. So this takes the nearest buffer, and favours
// those that such an access would be meant for, above all the one that this instruction last used.
static const buffer *likeliest(const buffer *habit, uint32_t address, uint32_t bytes,
                               bool is_write) {
  const buffer *best = NULL;
  uint64_t least = UINT64_MAX;
  for (const buffer *b = buffers; b < buffers + buffer_count; b++) {
    const bool is_meant = is_write ? may_write(b) : may_read(b) && !b->is_output;
    const uint64_t distance = distance_from(b, address, bytes);
    uint64_t cost = distance * (b == habit ? 1 : is_meant ? 4 : 64);
    if (b->role == KR_ROLE_MODEL) cost = UINT64_MAX - 1;
    if (cost < least) best = b, least = cost;
  }
  return best;
}

static const site *far_site(const site *list, size_t count, site like) {
  for (const site *s = list; s < list + count; s++) {
    const bool is_far = s->side <= KR_AFTER && s->distance > KR_GUARD_BYTES;
    if (is_far && !memcmp(s, &like, offsetof(site, buffer))) return s;
  }
  return NULL;
}

// For an access that is near no buffer: the tensor that has moved as far as it has between the two
// passes. NULL if that cannot be told.
static const buffer *origin(site found) {
  const site *s = far_site(sites, site_count, found);
  if (s) return &buffers[s->buffer];
  if (!(s = far_site(earlier.sites, earlier.site_count, found))) return NULL;
  for (size_t i = 0; i < buffer_count && i < earlier.buffer_count; i++) {
    const uint32_t moved = buffers[i].span.start - earlier.buffers[i].span.start;
    if (moved && moved == found.first_address - s->first_address && may_read(&buffers[i]))
      return &buffers[i];
  }
  return NULL;
}

// A loop that has run on past a buffer's end is still about that buffer, whatever it has reached.
static const buffer *overrun_by(site found) {
  for (const site *s = sites; s < sites + site_count; s++) {
    if (s->side != KR_AFTER || memcmp(s, &found, offsetof(site, buffer))) continue;
    const kr_span span = buffers[s->buffer].span;
    if (found.first_address - span.start - span.bytes < (uint64_t)s->distance + KR_GUARD_BYTES)
      return &buffers[s->buffer];
  }
  return NULL;
}

static void record(site found) {
  for (site *s = sites; s < sites + site_count; s++) {
    if (memcmp(s, &found, offsetof(site, distance))) continue;
    if (found.side <= KR_AFTER && found.distance > s->distance) s->distance = found.distance;
    return;
  }
  // One more place would change no verdict, unless every other is an allowed read.
  if (site_count < MOST_SITES) site_count++;
  sites[site_count - 1] = found;
  report(&sites[site_count - 1]);
}

void kr_accesses_note(uint32_t pc, bool is_write, uint32_t role, uint32_t index, kr_side side,
                      uint32_t distance) {
  record((site){pc, kr_blocks_caller(pc), is_write, OF_ROLE(role), side, distance, 0, index});
}

void kr_accesses_check_alignment(uint32_t pc, uint32_t code, uint32_t address, uint32_t bytes,
                                 bool is_write) {
  const uint32_t needed = kr_alignment_needed(code, bytes, instrument.is_riscv);
  if (address % needed == 0 || !instrument.traps_unaligned || instrument.is_twin) return;
  site found = {pc, kr_blocks_caller(pc), is_write, 0, KR_UNALIGNED, needed, 0, 0};
  while (found.buffer < buffer_count && !kr_holds(buffers[found.buffer].span, address, 1)) {
    found.buffer++;
  }
  if (kr_holds(instrument.stack, address, 1)) {
    found.buffer = OF_ROLE(KR_ROLE_STACK);
  } else if (holder_among(&image, address, 1)) {
    found.buffer = OF_ROLE(KR_ROLE_STATIC), found.first_address = address;
  }
  // One that is outside every buffer is reported for that.
  if (found.buffer != buffer_count) record(found);
}

// As kr_accesses_judge, for a kernel as it is shipped.
static kr_span allowed_around(uint32_t pc, uint32_t address, uint32_t bytes, bool is_write) {
  const size_t slot = pc / 2 % REMEMBERED_INSTRUCTIONS;
  const buffer *habit = habits[slot].pc == pc ? &buffers[habits[slot].buffer] : NULL;
  if (habit && kr_holds(habit->span, address, bytes) && may_touch(habit, is_write)) {
    return habit->span;
  }
  const kr_span *part = holder_among(&image, address, bytes);
  if (part) return *part;
  if (address >= SYSTEM_REGISTERS || !buffer_count) return NOWHERE;
  // While a model loads, the engine's records may be anywhere in the arena.
  const kr_span *room =
      stage == KR_IN_PREPARE ? &EVERYWHERE : holder_among(&records, address, bytes);
  const kr_span gap = room ? kr_index_gap(*room, address) : NOWHERE;
  if (kr_holds(gap, address, bytes)) return gap;

  // The nearest buffer mostly settles it, and going through them all takes long.
  const uint32_t nearest = kr_index_last_before(address);
  const buffer *inside = nearest < buffer_count ? &buffers[nearest] : NULL;
  if (inside && !(kr_holds(inside->span, address, bytes) && may_touch(inside, is_write))) {
    inside = NULL;
  }
  bool is_in_band = false;
  for (const buffer *b = buffers; b < buffers + buffer_count && !inside; b++) {
    const uint32_t distance = distance_from(b, address, bytes);
    if (!distance) inside = b;
    is_in_band |= distance <= KR_GUARD_BYTES && b->role != KR_ROLE_MODEL;
  }
  if (inside && may_touch(inside, is_write)) {
    habits[slot].pc = pc, habits[slot].buffer = (uint32_t)(inside - buffers);
    return inside->span;
  }
  if (!inside && !is_in_band && room) return NOWHERE;
  site found = {pc, kr_blocks_caller(pc), is_write, 0, 0, 0, 0, address};
  const buffer *b = overrun_by(found);
  if (b) inside = NULL;
  if (!b) b = inside || is_in_band ? inside : origin(found);
  // A helper's last buffer was probably another caller's.
  if (!b) b = likeliest(found.caller ? NULL : habit, address, bytes, is_write);
  found.buffer = (uint32_t)(b - buffers);
  if (inside) {
    found.side = may_read(b) ? KR_IN_READ_ONLY : KR_IN_ANOTHER_NODES;
    found.distance = address - b->span.start;
  } else {
    found.side = address < b->span.start ? KR_BEFORE : KR_AFTER;
    found.distance = distance_from(b, address, bytes);
  }
  record(found);
  return NOWHERE;
}

kr_span kr_accesses_judge(uint32_t pc, uint32_t address, uint32_t bytes, bool is_write) {
  if (instrument.is_twin) {
    // Its arrays lie elsewhere.
    if (kr_holds(instrument.ram, address, 1)) return instrument.ram;
    kr_arrays_check(pc, address, bytes, is_write);
    return NOWHERE;
  }
  if (stage == KR_OUTSIDE_KERNEL) return NOWHERE;
  const kr_span allowed = allowed_around(pc, address, bytes, is_write);
  if (!is_write || !kr_stores_are_wanted()) return allowed;
  kr_stores_add(pc, (kr_span){address, bytes});
  return NOWHERE;
}

void kr_accesses_trapped(uint32_t pc, uint32_t address) {
  if (stage == KR_OUTSIDE_KERNEL || !buffer_count || holder_among(&image, address, 1)) return;
  const size_t slot = pc / 2 % REMEMBERED_INSTRUCTIONS;
  const buffer *b =
      likeliest(habits[slot].pc == pc ? &buffers[habits[slot].buffer] : NULL, address, 1, false);
  const kr_side side = address < b->span.start ? KR_BEFORE : KR_AFTER;
  record((site){pc, 0, 2, (uint32_t)(b - buffers), side, distance_from(b, address, 1), 0, address});
}

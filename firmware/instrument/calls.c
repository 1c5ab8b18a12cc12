// An emulator shows blocks and no registers. So a call is a jump to the start of another function,
// and a return is a jump into the middle of a function that is still running. A tail call then
// counts as a call, and a function that calls itself counts as a loop.
#include "calls.h"

#include <stdlib.h>
#include <string.h>

#define DEEPEST 128

typedef struct {
  uint32_t key[4], id;
  uint64_t times;
} tally;

typedef struct {
  tally *slots;
  uint32_t size, used;
} table;

typedef struct {
  uint32_t function, call, last_end;
  bool is_in_layer;
} frame;

// Keyed by parent, function, site and turn; and by call, from, start and bytes.
static table calls, blocks;
// For each two bytes of code, the start of the function that holds them, or 0.
static uint32_t *functions;
static uint32_t invoke, dispatcher, turns;
// The first is the runner's function that calls the engine.
static frame stack[DEEPEST];
static frame *top = stack;
static bool is_counting;

static tally *slot(const table *t, const uint32_t key[4]) {
  const uint32_t mixed = key[0] * 0x85EBCA6B + key[1] * 0xC2B2AE35 + key[2] * 0x9E3779B1 + key[3];
  for (uint32_t i = mixed ^ mixed >> 15;; i++) {
    tally *s = &t->slots[i & (t->size - 1)];
    if (!s->id || !memcmp(s->key, key, sizeof s->key)) return s;
  }
}

static void grow(table *t) {
  const table old = *t;
  t->size = old.size ? 2 * old.size : 1024;
  if (!(t->slots = calloc(t->size, sizeof *t->slots))) abort();
  for (uint32_t i = 0; i < old.size; i++) {
    if (old.slots[i].id) *slot(t, old.slots[i].key) = old.slots[i];
  }
  free(old.slots);
}

// Returns the key's id.
static uint32_t count(table *t, const uint32_t key[4]) {
  if (2 * t->used >= t->size) grow(t);
  tally *s = slot(t, key);
  if (!s->id) memcpy(s->key, key, sizeof s->key), s->id = ++t->used;
  s->times++;
  return s->id;
}

static uint32_t *function_at(uint32_t address) {
  return &functions[(address - instrument.code.start) / 2];
}

void kr_calls_start(kr_span code, uint32_t entry) {
  if (!(functions = calloc(code.bytes / 2 + 2, sizeof *functions))) abort();
  invoke = entry;
}

void kr_calls_mark_function(kr_span function) {
  if (!kr_holds(instrument.code, function.start, function.bytes)) return;
  for (uint32_t i = 0; i < function.bytes; i += 2) {
    *function_at(function.start + i) = function.start;
  }
}

void kr_calls_mark_dispatcher(uint32_t function) { dispatcher = function; }

void kr_calls_begin_pass(bool is_counted) {
  for (uint32_t i = 0; i < calls.size; i++) {
    const tally *s = &calls.slots[i];
    if (!s->id) continue;
    fprintf(instrument.seen, "call %u %u %u %u %u %llu\n", s->id, s->key[0], s->key[1], s->key[2],
            s->key[0] && s->key[3], (unsigned long long)s->times);
  }
  for (uint32_t i = 0; i < blocks.size; i++) {
    const tally *s = &blocks.slots[i];
    if (!s->id) continue;
    fprintf(instrument.seen, "block %u %u %u %u %llu\n", s->key[0], s->key[1], s->key[2], s->key[3],
            (unsigned long long)s->times);
  }
  kr_flush_reports();
  free(calls.slots), free(blocks.slots);
  calls = blocks = (table){0};
  top = stack;
  is_counting = is_counted && functions;
}

static void enter(uint32_t function) {
  // Only functions that jump to each other without end get so deep.
  if (top == stack + DEEPEST - 1) top--;
  const bool is_dispatched = top->function == dispatcher && !top->is_in_layer;
  const uint32_t turn = is_dispatched || top == stack ? ++turns : 0;
  const uint32_t call = count(&calls, (uint32_t[]){top->call, function, top->last_end, turn});
  top[1] = (frame){function, call, 0, top->is_in_layer || is_dispatched};
  top++;
}

static void follow(uint32_t function, uint32_t start) {
  for (frame *f = top; start != function && f-- > stack;) {
    if (f->function != function) continue;
    top = f;
    return;
  }
  enter(function);
}

void kr_calls_on_block(uint32_t start, uint32_t bytes) {
  if (!is_counting) return;
  const uint32_t function = *function_at(start);
  if (top == stack && start != invoke) {
    top->function = function;
    return;
  }
  if (function && function != top->function) follow(function, start);
  if (top == stack) return;
  count(&blocks, (uint32_t[]){top->call, top->last_end, start, bytes});
  top->last_end = start + bytes;
}

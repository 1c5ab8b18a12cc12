#include "watch.h"

#include "bytes.h"

#define MAX_GUARDS 56

// Stack that the filling function's own frame, and any red zone below it, may take.
#define STACK_SPACER (sizeof(void *) == 4 ? 64 : 512)
// Stack that the runner may use between two calls of the engine, beyond what the last one did.
#define STACK_MARGIN (8 * STACK_SPACER)

#if defined(__GNUC__)
#define OWN_PLAIN_FRAME __attribute__((noinline, no_sanitize_address))
#else
#define OWN_PLAIN_FRAME
#endif

// An instrument looks for these by their symbols, so no optimisation may rename or copy them.
#if defined(__clang__)
#define NAMED_DATA __attribute__((used))
#define NAMED_FUNCTION __attribute__((used))
#elif defined(__GNUC__)
#define NAMED_DATA __attribute__((used))
#define NAMED_FUNCTION __attribute__((used, noclone))
#else
#define NAMED_DATA
#define NAMED_FUNCTION
#endif

typedef struct {
  uint8_t *data;
  uint32_t bytes;
  uint16_t index;
  uint8_t role;
} guard;

static guard guards[MAX_GUARDS];
static size_t guard_count;
static uint8_t fill;
// The stack below this address still holds the fill; 0 if none of it is known to.
static uintptr_t filled_below;
static uint32_t constants_hash;
static bool tells;
static uint8_t stage;
static void (*interrupts)(uint32_t);
static uint32_t seed;

NAMED_DATA const volatile uint8_t kr_mailbox[KR_MAILBOX_BYTES] = {0};

NAMED_FUNCTION OWN_PLAIN_FRAME void kr_tell(kr_message message, size_t count,
                                            const uintptr_t *numbers) {
  for (; count; count--, numbers++) {
    for (int shift = 28; shift >= 0; shift -= 4) (void)kr_mailbox[*numbers >> shift & 15];
  }
  (void)kr_mailbox[message];
}

void kr_allow(const void *records, size_t bytes) {
  if (tells) KR_TELL(KR_TELL_RECORDS, (uintptr_t)records, bytes);
}

void kr_node_uses(const void *data, bool is_output) {
  if (tells) KR_TELL(KR_TELL_USE, (uintptr_t)data, is_output);
}

void kr_watch_begin(uint8_t new_fill, bool now_tells, void (*new_interrupts)(uint32_t),
                    uint32_t first_seed) {
  interrupts = new_interrupts;
  seed = first_seed;
  guard_count = constants_hash = 0;
  tells = now_tells;
  fill = new_fill;
  filled_below = 0;
}

bool kr_watch_complete(void) { return guard_count <= MAX_GUARDS; }

static const guard *guards_end(void) {
  return guards + (kr_watch_complete() ? guard_count : MAX_GUARDS);
}

// Bands differ from buffer to buffer and from byte to byte. Otherwise a copy that runs on too far
// would move one band onto another and leave no trace.
static uint8_t band_byte(const guard *g, size_t distance) {
  return (uint8_t)(fill ^ (1 + 37 * (size_t)(g - guards) + 5 * distance));
}

void kr_guard(kr_role role, size_t index, uint8_t *data, size_t bytes) {
  if (guard_count++ < MAX_GUARDS) {
    guard *g = &guards[guard_count - 1];
    *g = (guard){data, (uint32_t)bytes, (uint16_t)index, (uint8_t)role};
    if (role == KR_ROLE_CONSTANT) {
      constants_hash += kr_hash_bytes(data, bytes);
    } else if (role != KR_ROLE_PERSISTENT) {
      kr_fill_bytes(data, fill, bytes);
    }
    for (size_t i = 0; role != KR_ROLE_UNUSED && i < KR_GUARD_BYTES; i++) {
      data[bytes + i] = band_byte(g, i);
      *(data - 1 - i) = band_byte(g, KR_GUARD_BYTES + i);
    }
  }
  if (tells && role != KR_ROLE_UNUSED) KR_TELL(KR_TELL_BUFFER, role, index, (uintptr_t)data, bytes);
}

#if KR_HAS_ASAN
#include "poison.h"
#endif

kr_stage kr_watch_stage(kr_stage next, uint32_t step) {
  const kr_stage before = (kr_stage)stage;
  if (next == before) return before;
  stage = (uint8_t)next;
  if (interrupts && before != KR_OUTSIDE_KERNEL) interrupts(0);
  if (tells) KR_TELL(KR_TELL_STAGE, next, step);
  if (interrupts && next != KR_OUTSIDE_KERNEL) interrupts((seed += 2) | 1);
#if KR_HAS_ASAN
  poison_bands(next != KR_OUTSIDE_KERNEL, step);
#endif
  return before;
}

void kr_watch_refill_scratch(void) {
  for (const guard *g = guards; g < guards_end(); g++) {
    if (g->role == KR_ROLE_SCRATCH) kr_fill_bytes(g->data, fill, g->bytes);
  }
}

// Scans take most of a small case's time, so they go through 16 words for each branch. An
// instrument passes over the functions whose names begin with kr_unwatched.
#define CHANGED_4(w, word) (((w)[0] ^ word) | ((w)[1] ^ word) | ((w)[2] ^ word) | ((w)[3] ^ word))

// The number of bytes at the start that still hold the fill.
OWN_PLAIN_FRAME static size_t kr_unwatched_count_filled(const uint8_t *bytes, size_t count) {
  const uint32_t word = fill * UINT32_C(0x01010101);
  size_t i = 0;
  while (i < count && (uintptr_t)(bytes + i) % 4 && bytes[i] == fill) i++;
  if ((uintptr_t)(bytes + i) % 4 == 0) {
    for (; count - i >= 64; i += 64) {
      const volatile uint32_t *w = (const volatile uint32_t *)(const void *)(bytes + i);
      // Through a volatile, or the compiler branches on each word after all.
      volatile uint32_t changed = CHANGED_4(w, word) | CHANGED_4(w + 4, word) |
                                  CHANGED_4(w + 8, word) | CHANGED_4(w + 12, word);
      if (changed) break;
    }
  }
  while (i < count && bytes[i] == fill) i++;
  return i;
}

// How far from the buffer, counted from 1, the furthest changed byte of one band is; 0 if none is.
static size_t band_damage(const guard *g, bool after) {
  for (size_t i = KR_GUARD_BYTES; i--;) {
    const uint8_t seen = after ? g->data[g->bytes + i] : *(g->data - 1 - i);
    if (seen != band_byte(g, after ? i : KR_GUARD_BYTES + i)) return i + 1;
  }
  return 0;
}

bool kr_watch_check(kr_finding *finding) {
  // A long overrun crosses several bands, and started at the lowest of them.
  const uint8_t *lowest = NULL;
  uint32_t hash = 0;
  for (const guard *g = guards; g < guards_end(); g++) {
    if (g->role == KR_ROLE_CONSTANT) hash += kr_hash_bytes(g->data, g->bytes);
    if (lowest && lowest < g->data) continue;
    kr_finding_kind kind = KR_FOUND_STRAY_WRITE;
    size_t offset;
    if (g->role == KR_ROLE_UNUSED) {
      if ((offset = kr_unwatched_count_filled(g->data, g->bytes)) == g->bytes) continue;
    } else if ((offset = band_damage(g, true))) {
      kind = KR_FOUND_WRITE_AFTER;
    } else if ((offset = band_damage(g, false))) {
      kind = KR_FOUND_WRITE_BEFORE;
    } else {
      continue;
    }
    *finding = (kr_finding){kind, g->role, g->index, (uint32_t)offset, 0};
    lowest = g->data;
  }
  if (!lowest && hash != constants_hash) finding->kind = KR_FOUND_MODEL_CHANGED;
  return !lowest && hash == constants_hash;
}

// Fills downwards, since Windows commits a stack's pages only in that order.
OWN_PLAIN_FRAME static void kr_unwatched_fill_stack(uintptr_t top, uintptr_t limit) {
  const uint32_t word = fill * UINT32_C(0x01010101);
  volatile uint32_t *at = (volatile uint32_t *)top;
  for (; (uintptr_t)at >= limit + 32; at -= 8) {
    at[-1] = word, at[-2] = word, at[-3] = word, at[-4] = word;
    at[-5] = word, at[-6] = word, at[-7] = word, at[-8] = word;
  }
  while ((uintptr_t)at > limit) *--at = word;
}

// The spacer pushes the callee's frames down to where the fill begins.
OWN_PLAIN_FRAME static uintptr_t call_below_spacer(void (*function)(void)) {
  volatile uint8_t spacer[STACK_SPACER];
  spacer[0] = 0;
  if (function) function();
  volatile uintptr_t address = (uintptr_t)spacer;
  return address;
}

size_t kr_call_on_filled_stack(void (*function)(void), uint8_t *limit) {
  if (!limit) {
    function();
    return 0;
  }
  void (*volatile nothing)(void) = NULL;
  const uintptr_t top = call_below_spacer(nothing) & ~(uintptr_t)3;
  const uintptr_t bottom = ((uintptr_t)limit + 3) & ~(uintptr_t)3;
  if (top <= bottom) return SIZE_MAX;
  kr_unwatched_fill_stack(
      top, filled_below > bottom + STACK_MARGIN ? filled_below - STACK_MARGIN : bottom);
  call_below_spacer(function);
  const size_t spare = kr_unwatched_count_filled((const uint8_t *)bottom, top - bottom);
  filled_below = (bottom + spare) & ~(uintptr_t)3;
  return spare ? top - bottom - spare : SIZE_MAX;
}

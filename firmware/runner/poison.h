// Under AddressSanitizer, poisons the bands while a kernel runs. A part of watch.c, whose guards it
// reads; it is in a header so that ports need list no further source.
#ifndef KR_POISON_H_
#define KR_POISON_H_

#include <sanitizer/asan_interface.h>
#include <stdio.h>

static uint32_t poisoned_step;

static void poison_bands(bool poisons, uint32_t step) {
  void (*const mark)(const volatile void *, size_t) =
      poisons ? __asan_poison_memory_region : __asan_unpoison_memory_region;
  poisoned_step = step;
  for (const guard *g = guards; g < guards_end(); g++) {
    if (g->role == KR_ROLE_UNUSED) {
      mark(g->data, g->bytes);
    } else {
      mark(g->data - KR_GUARD_BYTES, KR_GUARD_BYTES);
      mark(g->data + g->bytes, KR_GUARD_BYTES);
    }
  }
}

// AddressSanitizer calls this before its report, which gives the line and cannot name the buffer.
// The numbers are those of an instrument's `access` line: see firmware/instrument/accesses.h.
void __asan_on_error(void) {
  const uint8_t *at = __asan_get_report_address();
  const guard *nearest = NULL;
  bool is_in_band = false;
  ptrdiff_t least = PTRDIFF_MAX;
  for (const guard *g = guards; g < guards_end(); g++) {
    const ptrdiff_t away = at < g->data ? g->data - at : at - (g->data + g->bytes) + 1;
    is_in_band |= away <= (g->role == KR_ROLE_UNUSED ? 0 : KR_GUARD_BYTES);
    if (g->role != KR_ROLE_UNUSED && away < least) nearest = g, least = away;
  }
  if (!nearest || !is_in_band) return;
  // A load of a few bytes is reported at its first, and a longer copy at its first bad one.
  const size_t size = __asan_get_report_access_size();
  if (at >= nearest->data && least <= 0) least += (ptrdiff_t)size - 1;
  fprintf(stderr, "access 0 0 %d %d %d %d %td %d %u\n", __asan_get_report_access_type(),
          nearest->role, nearest->index, at >= nearest->data, least, stage,
          (unsigned)poisoned_step);
}

#endif  // KR_POISON_H_

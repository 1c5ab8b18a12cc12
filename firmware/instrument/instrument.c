// Settings, and the runner's messages.
#include "instrument.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "accesses.h"
#include "arrays.h"
#include "blocks.h"
#include "calls.h"

// The exit status by which the host knows that the rig failed, and no kernel.
#define OWN_FAULT 75

kr_instrument instrument;

static _Noreturn void fail(const char *suffix) {
  fprintf(stderr, "the instrument cannot use %s%s: %s\n", getenv(KR_SETTINGS_VARIABLE), suffix,
          strerror(errno));
  _Exit(OWN_FAULT);
}

// The file whose name is that of the settings with this suffix.
static FILE *opened(const char *suffix, const char *mode) {
#ifdef _WIN32
  // The narrow functions know only the letters of the ANSI code page, and a user's name has others.
  wchar_t path[4096], wide_mode[4];
  swprintf(path, sizeof path / sizeof *path, L"%ls%hs", _wgetenv(L"" KR_SETTINGS_VARIABLE), suffix);
  swprintf(wide_mode, sizeof wide_mode / sizeof *wide_mode, L"%hs", mode);
  FILE *file = _wfopen(path, wide_mode);
#else
  char path[4096];
  snprintf(path, sizeof path, "%s%s", getenv(KR_SETTINGS_VARIABLE), suffix);
  FILE *file = fopen(path, mode);
#endif
  if (!file) fail(suffix);
  return file;
}

void kr_flush_reports(void) {
  if (fflush(instrument.seen) || ferror(instrument.seen)) fail(".seen");
}

void kr_report(const char *format, ...) {
  va_list numbers;
  va_start(numbers, format);
  vfprintf(instrument.seen, format, numbers);
  va_end(numbers);
  kr_flush_reports();
}

static void set(const char *word, kr_span span) {
  if (!strcmp(word, "mailbox")) instrument.mailbox = span;
  if (!strcmp(word, "teller")) instrument.teller = span;
  if (!strcmp(word, "ram")) instrument.ram = span;
  if (!strcmp(word, "stack")) instrument.stack = span;
  if (!strcmp(word, "core"))
    instrument.is_riscv = span.start, instrument.traps_unaligned = span.bytes;
  if (!strcmp(word, "unwatched")) kr_blocks_mark_unwatched(span);
  if (!strcmp(word, "code")) kr_blocks_start(instrument.code = span);
  if (!strcmp(word, "helper")) kr_blocks_mark_helper(span);
  if (!strcmp(word, "image")) kr_accesses_allow_always(span);
  if (!strcmp(word, "wanted")) instrument.accesses = span.start, instrument.coverage = span.bytes;
  if (!strcmp(word, "footprints")) instrument.footprints = span.start;
  if (!strcmp(word, "invoke")) instrument.calls = true, kr_calls_start(instrument.code, span.start);
  if (!strcmp(word, "function")) kr_calls_mark_function(span);
  if (!strcmp(word, "dispatcher")) kr_calls_mark_dispatcher(span.start);
}

void kr_instrument_start(void) {
  FILE *settings = opened("", "r");
  char word[16];
  for (kr_span span; fscanf(settings, "%15s %u %u", word, &span.start, &span.bytes) == 3;) {
    set(word, span);
  }
  fclose(settings);
  instrument.seen = opened(".seen", "ab");
}

// `last` is the message's last number, with the others before it.
static void on_message(uint32_t message, const uint32_t *last) {
  static bool has_watched;
  instrument.messages++;
  if (message == KR_TELL_PASS) {
    kr_accesses_begin_pass(*last && *last == instrument.tag && !instrument.is_twin);
    instrument.is_twin = *last && last[-1] == KR_TWIN_PASS;
    kr_blocks_break_chain();
    kr_blocks_report_footprint();
    kr_calls_begin_pass(*last && last[-1] == KR_COUNTED_PASS);
    if (*last && *last != instrument.tag) kr_report("job %u\n", *last), has_watched = false;
    instrument.tag = *last;
  } else if (message == KR_TELL_BUFFER) {
    kr_accesses_add_buffer(last[-3], last[-2], (kr_span){last[-1], *last});
  } else if (message == KR_TELL_RECORDS) {
    kr_accesses_allow((kr_span){last[-1], *last});
  } else if (message == KR_TELL_USE) {
    kr_accesses_use(last[-1], *last);
  } else if (message == KR_TELL_STAGE) {
    kr_accesses_set_stage((kr_stage)last[-1], *last);
    instrument.is_in_kernel = last[-1] != KR_OUTSIDE_KERNEL;
    if (instrument.is_in_kernel && !has_watched) kr_report("watched\n"), has_watched = true;
    if (instrument.on_stage) instrument.on_stage();
  } else if (message == KR_TELL_NODE_ENDED) {
    kr_accesses_end_node();
  } else if (message == KR_TELL_FAULT) {
    kr_blocks_report_footprint();
    if (!instrument.is_twin) kr_accesses_trapped(last[-1], *last);
  } else if (message == KR_TELL_STATIC) {
    kr_arrays_add_static((kr_span){last[-2], last[-1]}, *last);
  } else if (message == KR_TELL_INTERRUPTS) {
    instrument.interrupt_seed = *last;
  }
}

void kr_on_letter(uint32_t address) {
  // The last 32 digits, as four numbers. A new digit pushes the oldest out.
  static uint32_t numbers[4];
  const uint32_t letter = address - instrument.mailbox.start;
  if (letter < KR_DIGITS) {
    for (int i = 0; i < 3; i++) numbers[i] = numbers[i] << 4 | numbers[i + 1] >> 28;
    numbers[3] = numbers[3] << 4 | letter;
  } else {
    on_message(letter, &numbers[3]);
  }
}

// The instrument as hooks of unicorn, which would be a hundred times slower in Python.
#include <stdlib.h>

#include "accesses.h"
#include "blocks.h"

#define IT_BITS 0x0600FC00u

// What targets/programs/cortex_m.py knows of the unicorn in use.
typedef struct {
  void *engine;
  int (*hook_add)(void *engine, size_t *hook, int kinds, void *callback, void *data, uint64_t first,
                  uint64_t last, ...);
  int (*hook_del)(void *engine, size_t hook);
  int (*reg_read)(void *engine, int name, void *value);
  int (*reg_write)(void *engine, int name, const void *value);
  int block_hook, access_hooks, write_access, pc, epsr;
} kr_unicorn;

static kr_unicorn unicorn;

static void executed(void *engine, uint64_t start, uint32_t bytes, void *data) {
  (void)engine, (void)data;
  kr_on_block((uint32_t)start, bytes);
}

static void accessed(void *engine, int kind, uint64_t address, int bytes, int64_t value,
                     void *data) {
  (void)value, (void)data;
  uint32_t pc = 0, epsr = 0;
  // To find the pc, unicorn 2.1 restores the core's state, IT bits and all. Translated code takes
  // those for zero, so they would stay set and make later instructions conditional.
  unicorn.reg_read(engine, unicorn.epsr, &epsr);
  if (epsr & IT_BITS) unicorn.reg_write(engine, unicorn.epsr, &(uint32_t){epsr & ~IT_BITS});
  if (kr_holds(instrument.mailbox, (uint32_t)address, 1)) {
    if (kind != unicorn.write_access) kr_on_letter((uint32_t)address);
    return;
  }
  unicorn.reg_read(engine, unicorn.pc, &pc);
  kr_accesses_check(pc, (uint32_t)address, (uint32_t)bytes, kind == unicorn.write_access);
}

static size_t hook(int kinds, void *callback, kr_span span) {
  size_t handle = 0;
  const uint64_t last = (uint64_t)span.start + span.bytes - 1;
  if (unicorn.hook_add(unicorn.engine, &handle, kinds, callback, NULL, span.start, last)) abort();
  return handle;
}

// Unicorn does much work before each call of a hook, so RAM has one only while a kernel runs.
// Outside its image and its RAM this machine has no memory, so an access there is a fault anyway.
static void on_stage(void) {
  static size_t handle;
  const bool is_entered = instrument.is_in_kernel;
  if (is_entered == (handle != 0)) return;
  if (handle) unicorn.hook_del(unicorn.engine, handle);
  handle = is_entered ? hook(unicorn.access_hooks, (void *)accessed, instrument.ram) : 0;
}

KR_EXPORT void kr_unicorn_install(const kr_unicorn *given) {
  unicorn = *given;
  kr_instrument_start();
  instrument.on_stage = on_stage;
  hook(unicorn.block_hook, (void *)executed, instrument.code);
  hook(unicorn.access_hooks, (void *)accessed, instrument.mailbox);
}

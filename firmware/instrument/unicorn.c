// The instrument as hooks of unicorn, which would be a hundred times slower in Python.
#include "blocks.h"

#define IT_BITS 0x0600FC00u

// What targets/programs/cortex_m.py knows of the unicorn in use.
typedef struct {
  void *engine;
  int (*hook_add)(void *engine, size_t *hook, int kinds, void *callback, void *data, uint64_t first,
                  uint64_t last, ...);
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
  unicorn.reg_read(engine, unicorn.pc, &pc);
  // To find the pc, unicorn 2.1 restores the core's state, IT bits and all. Translated code takes
  // those for zero, so they would stay set and make later instructions conditional.
  unicorn.reg_read(engine, unicorn.epsr, &epsr);
  if (epsr & IT_BITS) unicorn.reg_write(engine, unicorn.epsr, &(uint32_t){epsr & ~IT_BITS});
  kr_on_access(pc, (uint32_t)address, (uint32_t)bytes, kind == unicorn.write_access);
}

static bool hook(int kinds, void *callback, kr_span span) {
  size_t handle;
  const uint64_t last = (uint64_t)span.start + span.bytes - 1;
  return !unicorn.hook_add(unicorn.engine, &handle, kinds, callback, NULL, span.start, last);
}

// Outside its image and its RAM this machine has no memory, so an access there is a fault anyway.
KR_EXPORT int kr_unicorn_install(const kr_unicorn *given) {
  unicorn = *given;
  return kr_instrument_start() && hook(unicorn.block_hook, (void *)executed, instrument.code) &&
         hook(unicorn.access_hooks, (void *)accessed, instrument.mailbox) &&
         (!instrument.accesses || hook(unicorn.access_hooks, (void *)accessed, instrument.ram));
}

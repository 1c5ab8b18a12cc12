// The instrument as hooks of unicorn, which would be a hundred times slower in Python.
//
// Any hook on memory makes unicorn take its slow path for every access, and search for the pc at
// each one. So this hooks instructions, and works out from their registers what they will touch.
// That hook is part of the translated code, and so there are two engines on one memory: the
// `watching` one runs the kernels of a watched pass, and the `plain` one all else.
#include <stdlib.h>
#include <string.h>

#include "accesses.h"
#include "addressing.h"
#include "blocks.h"

#define IT_BITS 0x0600FC00u
// What the core pushes at an interrupt, with its floating-point registers.
#define EXCEPTION_FRAME_BYTES 104

// What targets/programs/cortex_m.py knows of the unicorn in use.
typedef struct {
  void *plain, *watching;
  int (*stop)(void *engine);
  int (*hook_add)(void *engine, size_t *hook, int kinds, void *callback, void *data, uint64_t first,
                  uint64_t last, ...);
  int (*reg_read)(void *engine, int name, void *value);
  int (*reg_write)(void *engine, int name, const void *value);
  int (*mem_read)(void *engine, uint64_t address, void *bytes, uint64_t count);
  int (*mem_write)(void *engine, uint64_t address, const void *bytes, uint64_t count);
  int block_hook, instruction_hook, page_hook, fetch, all_rights, right_to_execute;
  int registers[16], epsr, primask;
} kr_unicorn;

// Unicorn's uc_tlb_entry.
typedef struct {
  uint64_t address;
  int rights;
} page;

static kr_unicorn unicorn;

// One for each two bytes of code, which nothing can write.
static struct instruction {
  uint32_t code;
  kr_addressing touches;
} *instructions;

// The memory in which the running kernel's accesses matter. It is empty outside a kernel.
static kr_span watched;

static bool met_undefined;

static void executed(void *engine, uint64_t start, uint32_t bytes, void *data) {
  (void)engine, (void)data;
  kr_on_block((uint32_t)start, bytes);
}

static void may_call(void *engine, uint64_t start, uint32_t bytes, void *data) {
  (void)engine, (void)data;
  if (!kr_blocks_is_helper((uint32_t)start)) kr_on_caller((uint32_t)start + bytes);
}

static uint32_t register_value(void *engine, int name) {
  uint32_t value = 0;
  unicorn.reg_read(engine, name, &value);
  return value;
}

static uint32_t stack_pointer(void) {
  return register_value(unicorn.watching, unicorn.registers[KR_SP]);
}

static uint8_t read_shadow(uint32_t granule) {
  uint8_t shadow = 0;
  unicorn.mem_read(unicorn.watching, instrument.stack.start + instrument.stack.bytes + granule,
                   &shadow, 1);
  return shadow;
}

// At about one read in 64. A read is never in the middle of a push.
static void play_interrupt(uint32_t pc) {
  instrument.interrupt_seed = instrument.interrupt_seed * 0x2C9277B5u | 1;
  if (instrument.interrupt_seed >> 26 || register_value(unicorn.watching, unicorn.primask)) return;
  const uint32_t start = stack_pointer() - EXCEPTION_FRAME_BYTES;
  uint8_t frame[EXCEPTION_FRAME_BYTES];
  memset(frame, (int)(instrument.interrupt_seed >> 8), sizeof frame);
  unicorn.mem_write(unicorn.watching, start, frame, sizeof frame);
  // A stack that is nearly full is the runner's to find.
  if (!kr_holds(instrument.stack, start + sizeof frame, 1)) {
    kr_accesses_check(pc, start, sizeof frame, true);
  }
}

static bool is_below_stack_pointer(const kr_addressing *touches, uint32_t address) {
  if (!kr_holds(instrument.stack, address, 1)) return false;
  if (touches->base == KR_SP && touches->index == KR_NO_INDEX && touches->offset >= 0) return false;
  // Code that keeps a number in sp may read any of the stack.
  const uint32_t sp = stack_pointer();
  return address < sp && kr_holds(instrument.stack, sp, 1);
}

static void check(uint32_t pc, const struct instruction *instruction, uint32_t address) {
  const kr_addressing *touches = &instruction->touches;
  if (address & (touches->bytes - 1u)) {
    kr_accesses_check_alignment(pc, instruction->code, address, touches->bytes, touches->is_write);
  }
  if (!touches->is_write) {
    if (!instrument.is_twin && is_below_stack_pointer(touches, address)) {
      kr_accesses_note(pc, false, KR_ROLE_STACK, 0, KR_BELOW_STACK, 0);
    }
    if (instrument.interrupt_seed) play_interrupt(pc);
  }
  kr_accesses_check(pc, address, touches->bytes, touches->is_write);
}

// A stopped engine has not yet run the instruction, so the other one tells of the same stage again.
static void on_letter(void *engine, uint32_t address) {
  kr_on_letter(address);
  if (engine != (watched.bytes ? unicorn.watching : unicorn.plain)) unicorn.stop(engine);
}

// Apart from its caller, which then needs no frame for the instructions that it passes over.
__attribute__((noinline)) static void will_access(void *engine, uint32_t pc,
                                                  const struct instruction *instruction) {
  const kr_addressing *touches = &instruction->touches;
  if (!touches->bytes) {
    met_undefined = true;
    unicorn.stop(engine);
    return;
  }
  uint32_t address = register_value(engine, unicorn.registers[touches->base]);
  address += (uint32_t)touches->offset;
  if (touches->index != KR_NO_INDEX) {
    address += register_value(engine, unicorn.registers[touches->index]) << touches->shift;
  }
  if (kr_holds(instrument.teller, pc, 1)) {
    if (kr_holds(instrument.mailbox, address, 1)) on_letter(engine, address);
    return;
  }
  for (uint32_t left = touches->count; left--; address += touches->bytes) {
    if (kr_holds(watched, address, 1)) check(pc, instruction, address);
  }
}

// Unicorn does not call this for an instruction whose condition in an IT block fails.
static void will_execute(void *engine, uint64_t pc, uint32_t bytes, void *data) {
  (void)bytes, (void)data;
  const struct instruction *instruction = &instructions[(pc - instrument.code.start) / 2];
  if (instruction->touches.count) will_access(engine, (uint32_t)pc, instruction);
}

// Outside its image and its RAM this machine has no memory, so an access there is a fault anyway.
static void on_stage(void) {
  // The twin's arrays lie anywhere below the cases' memory. Otherwise all of RAM matters.
  const uint32_t start = instrument.is_twin ? 0 : instrument.stack.start;
  const uint32_t end = instrument.ram.start + (instrument.is_twin ? 0 : instrument.ram.bytes);
  watched = (kr_span){start, instrument.is_in_kernel ? end - start : 0};
}

// A store takes unicorn's fast path only to a page that it does not think may hold code. This
// grants nothing, since the rights with which the memory was mapped still hold.
static bool map_page(void *engine, uint64_t address, int access, page *found, void *data) {
  (void)data;
  *found = (page){address, unicorn.all_rights};
  if (access == unicorn.fetch) return true;
  if (address >= instrument.stack.start) found->rights &= ~unicorn.right_to_execute;
  // To find the pc, unicorn 2.1 has restored the core's state, IT bits and all. Translated code
  // takes those for zero, so they would stay set and make later instructions conditional.
  const uint32_t epsr = register_value(engine, unicorn.epsr);
  if (epsr & IT_BITS) unicorn.reg_write(engine, unicorn.epsr, &(uint32_t){epsr & ~IT_BITS});
  return true;
}

static void hook(void *engine, int kind, void *callback, kr_span span) {
  size_t handle;
  const uint64_t last = (uint64_t)span.start + span.bytes - 1;
  if (unicorn.hook_add(engine, &handle, kind, callback, NULL, span.start, last)) abort();
}

// `flash` starts at address 0, and a spare word follows it. No other memory can run code.
KR_EXPORT void kr_unicorn_install(const kr_unicorn *given, const uint8_t *flash, uint32_t bytes) {
  unicorn = *given;
  kr_instrument_start();
  instrument.on_stage = on_stage;
  instrument.read_shadow = read_shadow;
  const kr_span code = {instrument.code.start, bytes - instrument.code.start};
  if (!(instructions = calloc(code.bytes / 2 + 1, sizeof *instructions))) abort();
  for (uint32_t at = 0; at < code.bytes; at += 2) {
    struct instruction *each = &instructions[at / 2];
    memcpy(&each->code, flash + code.start + at, sizeof each->code);
    each->touches = kr_addressing_of(code.start + at, each->code);
  }
  const kr_span everywhere = {0, UINT32_MAX};
  hook(unicorn.watching, unicorn.page_hook, (void *)map_page, everywhere);
  hook(unicorn.watching, unicorn.instruction_hook, (void *)will_execute, code);
  hook(unicorn.watching, unicorn.block_hook, (void *)(kr_blocks_all_matter() ? executed : may_call),
       code);
  hook(unicorn.plain, unicorn.page_hook, (void *)map_page, everywhere);
  hook(unicorn.plain, unicorn.instruction_hook, (void *)will_execute, instrument.teller);
  if (kr_blocks_all_matter()) hook(unicorn.plain, unicorn.block_hook, (void *)executed, code);
}

// Says which engine must run now. The instrument stops the other one.
KR_EXPORT bool kr_unicorn_is_watching(void) { return watched.bytes; }

// Says, once, that the instrument stopped an engine at an instruction that must fault.
KR_EXPORT bool kr_unicorn_met_undefined(void) {
  const bool was_met = met_undefined;
  met_undefined = false;
  return was_met;
}

// The instrument and the gate as a TCG plugin of QEMU. Tried with QEMU 7.2 and 10.0, and written
// for 11.1 from its header.
//
// It declares the few functions that it needs, from QEMU's "TCG Plugins" documentation, and looks
// them up when it is loaded, so that building it takes nothing of QEMU's.
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "accesses.h"
#include "blocks.h"
#include "gate.h"
#include "instructions.h"

#ifdef _WIN32
#include <windows.h>
#define LOOK_UP(name) (void *)GetProcAddress(GetModuleHandle(NULL), name)
#else
#include <dlfcn.h>
#define LOOK_UP(name) dlsym(dlopen(NULL, RTLD_NOW), name)
#endif

enum { READS_NO_REGISTERS = 0, LOADS_AND_STORES = 3 };
enum { FIRST_VERSION_THAT_COPIES_CODE = 3, FIRST_VERSION_THAT_PASSES_DATA = 7 };

// The start of QEMU's qemu_info_t.
typedef struct {
  const char *architecture;
  int oldest_version, version;
} about_qemu;

// The build gives the oldest version that the QEMU in use accepts.
KR_EXPORT int qemu_plugin_version = KR_PLUGIN_VERSION;

typedef void on_execution(unsigned core, void *data);
typedef void on_access(unsigned core, uint32_t access, uint64_t address, void *data);

static struct {
  void (*register_vcpu_tb_trans_cb)(uint64_t plugin, void (*)(void), void *data);
  void (*register_vcpu_tb_exec_cb)(void *block, on_execution *, int registers, void *data);
  void (*register_vcpu_mem_cb)(void *instruction, on_access *, int registers, int kinds,
                               void *data);
  void (*register_vcpu_insn_exec_cb)(void *instruction, on_execution *, int registers, void *data);
  void (*insn_data)(void);
  size_t (*tb_n_insns)(const void *block);
  void *(*tb_get_insn)(const void *block, size_t index);
  uint64_t (*insn_vaddr)(const void *instruction);
  void *(*insn_haddr)(const void *instruction);
  size_t (*insn_size)(const void *instruction);
  unsigned (*mem_size_shift)(uint32_t access);
  bool (*mem_is_store)(uint32_t access);
} qemu;

static bool is_riscv, copies_code;

static uint32_t bytes_at(const void *instruction) {
  uint32_t code = 0;
  const size_t size = qemu.insn_size(instruction), bytes = size < sizeof code ? size : sizeof code;
  if (copies_code) {
    ((size_t (*)(const void *, void *, size_t))qemu.insn_data)(instruction, &code, bytes);
  } else {
    memcpy(&code, ((const void *(*)(const void *))qemu.insn_data)(instruction), bytes);
  }
  return code;
}

static void at_gate(unsigned core, void *data) {
  (void)core;
  kr_gate_on_instruction((uint32_t)(uintptr_t)data, (uint32_t)((uintptr_t)data >> 32), is_riscv);
}

static void executed(unsigned core, void *data) {
  (void)core;
  kr_on_block((uint32_t)(uintptr_t)data, (uint32_t)((uintptr_t)data >> 32));
}

static void may_call(unsigned core, void *end) {
  (void)core;
  kr_on_caller((uint32_t)(uintptr_t)end);
}

static void told(unsigned core, uint32_t access, uint64_t address, void *pc) {
  (void)core, (void)access, (void)pc;
  if (kr_holds(instrument.mailbox, (uint32_t)address, 1)) kr_on_letter((uint32_t)address);
}

static void loaded_below_stack(unsigned core, uint32_t access, uint64_t address, void *pc) {
  (void)core, (void)access, (void)address;
  if (!instrument.is_in_kernel || instrument.is_twin) return;
  kr_accesses_note((uint32_t)(uintptr_t)pc, false, KR_ROLE_STACK, 0, KR_BELOW_STACK, 0);
}

// `data` has the instruction above its address.
static void accessed(unsigned core, uint32_t access, uint64_t address, void *data) {
  (void)core;
  if (!instrument.is_in_kernel) return;
  // Asking QEMU takes as long as the check, and an instruction mostly makes the same access again.
  static struct {
    uint32_t access, bytes;
    bool is_write;
  } kinds[251];
  __typeof__(*kinds) *kind = &kinds[access % (sizeof kinds / sizeof *kinds)];
  if (kind->access != access || !kind->bytes) {
    kind->access = access;
    kind->bytes = 1u << qemu.mem_size_shift(access);
    kind->is_write = qemu.mem_is_store(access);
  }
  const uint32_t pc = (uint32_t)(uintptr_t)data, code = (uint32_t)((uintptr_t)data >> 32);
  if (address & (kind->bytes - 1)) {
    kr_accesses_check_alignment(pc, code, (uint32_t)address, kind->bytes, kind->is_write);
  }
  kr_accesses_check(pc, (uint32_t)address, kind->bytes, kind->is_write);
}

static const uint8_t *shadow;

static uint8_t read_shadow(uint32_t granule) { return shadow[granule]; }

static void translated(void *block, void *data) {
  (void)data;
  uintptr_t start = 0, end = 0;
  // Most blocks that run often end in a short branch, which is seldom a call of a helper.
  bool stays_near = false;
  for (size_t i = 0; i < qemu.tb_n_insns(block); i++) {
    void *instruction = qemu.tb_get_insn(block, i);
    const uintptr_t pc = (uint32_t)qemu.insn_vaddr(instruction);
    if (i == 0) start = pc;
    // At the end of a page, QEMU 7.2 adds half of the next instruction to this one.
    const uint32_t bytes = bytes_at(instruction);
    const bool is_short = is_riscv ? (bytes & 3) != 3 : (bytes & 0xFFFF) < 0xE800;
    const uintptr_t code = is_short ? bytes & 0xFFFF : bytes;
    end = pc + (is_short ? 2 : 4);
    const int32_t jump = kr_short_branch((uint32_t)code, is_riscv);
    stays_near = jump && !kr_blocks_is_helper((uint32_t)pc + (uint32_t)jump);
    if (kr_gate_concerns((uint32_t)code, end - pc, is_riscv)) {
      qemu.register_vcpu_insn_exec_cb(instruction, at_gate, READS_NO_REGISTERS,
                                      (void *)(code << 32 | pc));
    }
    if (!instrument.seen || kr_blocks_is_unwatched((uint32_t)pc)) continue;
    // The twin runs an instruction at the start of its shadow, which follows the stack.
    if (pc == instrument.stack.start + instrument.stack.bytes) {
      instrument.read_shadow = (shadow = qemu.insn_haddr(instruction)) ? read_shadow : NULL;
    }
    const bool tells = kr_holds(instrument.teller, (uint32_t)pc, 1);
    const bool is_below = end - pc == 4 && kr_loads_below_stack((uint32_t)code, is_riscv);
    if (instrument.accesses || tells) {
      qemu.register_vcpu_mem_cb(instruction,
                                tells      ? told
                                : is_below ? loaded_below_stack
                                           : accessed,
                                READS_NO_REGISTERS, LOADS_AND_STORES, (void *)(code << 32 | pc));
    }
  }
  if (!instrument.seen || kr_blocks_is_unwatched((uint32_t)start)) return;
  if (kr_blocks_all_matter()) {
    qemu.register_vcpu_tb_exec_cb(block, executed, READS_NO_REGISTERS,
                                  (void *)((end - start) << 32 | start));
  } else if (!kr_blocks_is_helper((uint32_t)start) && !stays_near) {
    qemu.register_vcpu_tb_exec_cb(block, may_call, READS_NO_REGISTERS, (void *)end);
  }
}

static void translated_for(uint64_t plugin, void *block) {
  (void)plugin;
  translated(block, NULL);
}

// With any argument it only says that it could be loaded, and ends QEMU.
KR_EXPORT int qemu_plugin_install(uint64_t plugin, const about_qemu *about, int argc, char **argv) {
  (void)argv;
#define FOUND(name) (*(void **)&qemu.name = LOOK_UP("qemu_plugin_" #name))
  if (!(FOUND(register_vcpu_tb_trans_cb) && FOUND(register_vcpu_tb_exec_cb) &&
        FOUND(register_vcpu_insn_exec_cb) && FOUND(register_vcpu_mem_cb) && FOUND(tb_n_insns) &&
        FOUND(tb_get_insn) && FOUND(insn_vaddr) && FOUND(insn_size) && FOUND(insn_data) &&
        FOUND(insn_haddr) && FOUND(mem_size_shift) && FOUND(mem_is_store))) {
    return 1;
  }
  is_riscv = !strncmp(about->architecture, "riscv", strlen("riscv"));
  copies_code = about->version >= FIRST_VERSION_THAT_COPIES_CODE;
  if (argc) {
    puts("kernelrig's plugin works");
    fflush(stdout);
    _Exit(0);
  }
  if (getenv(KR_SETTINGS_VARIABLE)) kr_instrument_start();
  // An earlier QEMU's function has no third parameter, and ignores the argument.
  const bool passes_data = about->version >= FIRST_VERSION_THAT_PASSES_DATA;
  qemu.register_vcpu_tb_trans_cb(
      plugin, passes_data ? (void (*)(void))translated : (void (*)(void))translated_for, NULL);
  return 0;
}

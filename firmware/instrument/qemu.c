// The instrument as a TCG plugin of QEMU. Tried with QEMU 7.2.
//
// It declares the few functions that it needs, from QEMU's "TCG Plugins" documentation, and looks
// them up when it is loaded, so that building it takes nothing of QEMU's.
#include <stddef.h>

#include "blocks.h"

#ifdef _WIN32
#include <windows.h>
#define LOOK_UP(name) (void *)GetProcAddress(GetModuleHandle(NULL), name)
#else
#include <dlfcn.h>
#define LOOK_UP(name) dlsym(dlopen(NULL, RTLD_NOW), name)
#endif

enum { READS_NO_REGISTERS = 0, LOADS_AND_STORES = 3 };

// The build gives the oldest version that the QEMU in use accepts.
KR_EXPORT int qemu_plugin_version = KR_PLUGIN_VERSION;

typedef void on_translation(uint64_t plugin, void *block);
typedef void on_execution(unsigned core, void *data);
typedef void on_access(unsigned core, uint32_t access, uint64_t address, void *data);

static struct {
  void (*register_vcpu_tb_trans_cb)(uint64_t plugin, on_translation *);
  void (*register_vcpu_tb_exec_cb)(void *block, on_execution *, int registers, void *data);
  void (*register_vcpu_mem_cb)(void *instruction, on_access *, int registers, int kinds,
                               void *data);
  size_t (*tb_n_insns)(const void *block);
  void *(*tb_get_insn)(const void *block, size_t index);
  uint64_t (*insn_vaddr)(const void *instruction);
  size_t (*insn_size)(const void *instruction);
  unsigned (*mem_size_shift)(uint32_t access);
  bool (*mem_is_store)(uint32_t access);
} qemu;

static void executed(unsigned core, void *data) {
  (void)core;
  kr_on_block((uint32_t)(uintptr_t)data, (uint32_t)((uintptr_t)data >> 32));
}

static void accessed(unsigned core, uint32_t access, uint64_t address, void *pc) {
  (void)core;
  kr_on_access((uint32_t)(uintptr_t)pc, (uint32_t)address, 1u << qemu.mem_size_shift(access),
               qemu.mem_is_store(access));
}

static void translated(uint64_t plugin, void *block) {
  (void)plugin;
  uintptr_t start = 0, end = 0;
  for (size_t i = 0; i < qemu.tb_n_insns(block); i++) {
    void *instruction = qemu.tb_get_insn(block, i);
    const uintptr_t pc = (uint32_t)qemu.insn_vaddr(instruction);
    if (i == 0) start = pc;
    end = pc + qemu.insn_size(instruction);
    if (instrument.accesses || kr_holds(instrument.teller, (uint32_t)pc, 1)) {
      qemu.register_vcpu_mem_cb(instruction, accessed, READS_NO_REGISTERS, LOADS_AND_STORES,
                                (void *)pc);
    }
  }
  qemu.register_vcpu_tb_exec_cb(block, executed, READS_NO_REGISTERS,
                                (void *)((end - start) << 32 | start));
}

KR_EXPORT int qemu_plugin_install(uint64_t plugin, const void *about, int argc, char **argv) {
  (void)about, (void)argc, (void)argv;
#define FOUND(name) (*(void **)&qemu.name = LOOK_UP("qemu_plugin_" #name))
  if (!(FOUND(register_vcpu_tb_trans_cb) && FOUND(register_vcpu_tb_exec_cb) &&
        FOUND(register_vcpu_mem_cb) && FOUND(tb_n_insns) && FOUND(tb_get_insn) &&
        FOUND(insn_vaddr) && FOUND(insn_size) && FOUND(mem_size_shift) && FOUND(mem_is_store) &&
        kr_instrument_start())) {
    return 1;
  }
  qemu.register_vcpu_tb_trans_cb(plugin, translated);
  return 0;
}

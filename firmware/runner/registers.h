// Calls a kernel with a known value in each register that it must preserve, and looks at them
// after. From the Procedure Call Standard for the Arm Architecture, and the RISC-V ELF psABI.
#ifndef KR_REGISTERS_H_
#define KR_REGISTERS_H_

#include "kr_engine.h"

// How a register is numbered for the host: Arm's r4 is 4, its s16 is 48, and RISC-V's s0 is 96.
enum { KR_ARM_CORE = 0, KR_ARM_FLOAT = 32, KR_ARM_FPSCR = 64, KR_RISCV_SAVED = 96 };
#define KR_NO_REGISTER UINT32_MAX

#if defined(__GNUC__) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M'
#define KR_CHECKS_REGISTERS 1
#define CORE_REGISTERS 8
#define FIRST_CORE (KR_ARM_CORE + 4)

#if defined(__ARM_FP) || defined(__ARM_FEATURE_MVE)
#define FLOAT_REGISTERS 16
#define WITH_FLOATS(code) code
// Half precision, default NaN, flush to zero, rounding, and Helium's size of a loop's elements.
#define FPSCR_MODES UINT32_C(0x07CF0000)
#else
#define FLOAT_REGISTERS 0
#define WITH_FLOATS(code)
#endif

// clang-format off
// r0 is a kr_call, and r1 the values. The assembly keeps to what Armv6-M has.
#define CALL_WITH_VALUES                                                      \
  ".syntax unified\n"                                                         \
  "push {r4-r7, lr}\n"                                                        \
  "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n push {r3-r7}\n"      \
  WITH_FLOATS("vpush {d8-d15}\n")                                             \
  "push {r0, r1}\n"                                                           \
  "movs r2, r1\n adds r2, #16\n ldm r2!, {r4-r7}\n"                           \
  "mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n"                     \
  WITH_FLOATS("vldm r2, {d8-d15}\n")                                          \
  "ldm r1!, {r4-r7}\n"                                                        \
  "ldr r2, [r0]\n ldr r1, [r0, #8]\n ldr r0, [r0, #4]\n"                      \
  "blx r2\n"                                                                  \
  "pop {r2, r3}\n str r0, [r2, #12]\n"                                        \
  "stm r3!, {r4-r7}\n"                                                        \
  "mov r4, r8\n mov r5, r9\n mov r6, r10\n mov r7, r11\n stm r3!, {r4-r7}\n"  \
  WITH_FLOATS("vstm r3, {d8-d15}\n vpop {d8-d15}\n")                          \
  "pop {r3-r7}\n mov r8, r4\n mov r9, r5\n mov r10, r6\n mov r11, r7\n"       \
  "pop {r4-r7, pc}\n"

#elif defined(__GNUC__) && defined(__riscv) && __riscv_xlen == 32 && !defined(__riscv_32e)
#define KR_CHECKS_REGISTERS 1
#define CORE_REGISTERS 12
#define FIRST_CORE KR_RISCV_SAVED
#define FLOAT_REGISTERS 0

#define EACH_SAVED(code) ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n" code "\n.endr\n"
// a0 is a kr_call, and a1 the values.
#define CALL_WITH_VALUES                                               \
  "addi sp, sp, -64\n sw ra, 48(sp)\n sw a0, 52(sp)\n sw a1, 56(sp)\n" \
  EACH_SAVED("sw s\\n, 4 * \\n(sp)\n lw s\\n, 4 * \\n(a1)")            \
  "lw t1, 0(a0)\n lw a1, 8(a0)\n lw a0, 4(a0)\n"                       \
  "jalr t1\n"                                                          \
  "lw a1, 52(sp)\n sw a0, 12(a1)\n lw a1, 56(sp)\n"                    \
  EACH_SAVED("sw s\\n, 4 * \\n(a1)\n lw s\\n, 4 * \\n(sp)")            \
  "lw ra, 48(sp)\n addi sp, sp, 64\n ret\n"
// clang-format on

#else
#define KR_CHECKS_REGISTERS 0
#endif

#if KR_CHECKS_REGISTERS
__attribute__((naked, noinline)) static void call_with_values(__attribute__((unused)) kr_call *call,
                                                              __attribute__((unused))
                                                              uint32_t *values) {
  __asm__ volatile(CALL_WITH_VALUES);
}

// No two are alike, and none is a likely result or address.
static uint32_t value_for(size_t i) { return UINT32_C(0x9E3779B1) * (uint32_t)(i + 5); }

// Returns the number of the first register that the call changed, or KR_NO_REGISTER.
static uint32_t changed_register(kr_call *call) {
  // Through a volatile, or the compiler would take it that a function with no C code does nothing.
  void (*volatile const opaque)(kr_call *, uint32_t *) = call_with_values;
  uint32_t values[CORE_REGISTERS + FLOAT_REGISTERS], changed = KR_NO_REGISTER;
  for (size_t i = 0; i < CORE_REGISTERS + FLOAT_REGISTERS; i++) values[i] = value_for(i);
#if FLOAT_REGISTERS
  uint32_t before, after;
  __asm__ volatile("vmrs %0, fpscr" : "=r"(before)::"memory");
  opaque(call, values);
  __asm__ volatile("vmrs %0, fpscr\n vmsr fpscr, %1" : "=&r"(after) : "r"(before) : "memory");
  if ((before ^ after) & FPSCR_MODES) changed = KR_ARM_FPSCR;
#else
  opaque(call, values);
#endif
  for (uint32_t i = CORE_REGISTERS + FLOAT_REGISTERS; i--;) {
    if (values[i] == value_for(i)) continue;
    changed = i < CORE_REGISTERS ? FIRST_CORE + i : KR_ARM_FLOAT + 16 + i - CORE_REGISTERS;
  }
  return changed;
}
#endif

#endif  // KR_REGISTERS_H_

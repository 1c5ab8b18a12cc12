// What an instruction's encoding says of its access. From the Armv8-M Architecture Reference
// Manual, B7.6 and C2.3, and the RISC-V Unprivileged ISA. `code` has its first halfword lowest.
#ifndef KR_INSTRUCTIONS_H_
#define KR_INSTRUCTIONS_H_

#include <stdbool.h>
#include <stdint.h>

// On RISC-V. They share their opcodes with floating point, and have the other widths.
static inline bool kr_moves_a_vector(uint32_t code) {
  const uint32_t width = code >> 12 & 7;
  return (code & 0x5F) == 0x07 && (width == 0 || width > 4);
}

// The multiple at which a chip wants an access of so many bytes. It is 1 if any address will do.
static inline uint32_t kr_alignment_needed(uint32_t code, uint32_t bytes, bool is_riscv) {
  const uint32_t first = code & 0xFFFF, second = code >> 16, natural = bytes < 4 ? bytes : 4;
  if (is_riscv) {
    // QEMU may move several elements of a vector at once. The width of an indexed access is that of
    // its indices.
    const uint32_t element = 1u << (code >> 12 & 3), is_indexed = code >> 26 & 1;
    return kr_moves_a_vector(code) && !is_indexed && element < natural ? element : natural;
  }
  // QEMU moves whole words for VLD2 and VLD4 and their stores, whatever their elements are.
  if ((first & 0xFF80) == 0xFC80 && (second & 0x1E1E) == 0x1E00) return 1u << (second >> 7 & 3);
  const bool is_table_branch = (first & 0xFFF0) == 0xE8D0 && (second & 0xFFE0) == 0xF000;
  const bool is_multiple = first >> 12 == 0xC || (first >> 9 == 0x74 && !is_table_branch);
  const bool is_float_or_vector = (first & 0xEE00) == 0xEC00;
  return is_multiple || is_float_or_vector ? natural : 1;
}

// How far a conditional branch of Thumb's 16-bit form jumps. It is 0 for any other instruction.
static inline int32_t kr_short_branch(uint32_t code, bool is_riscv) {
  return !is_riscv && code >= 0xD000 && code < 0xDE00 ? 4 + 2 * (int8_t)code : 0;
}

// Whether it loads from the stack pointer less some constant.
static inline bool kr_loads_below_stack(uint32_t code, bool is_riscv) {
  if (is_riscv) return (code & 0x800F807B) == 0x80010003 && !kr_moves_a_vector(code);
  const uint32_t first = code & 0xFFFF, second = code >> 16;
  const bool is_single = (first & 0xFE9F) == 0xF81D && (second & 0x0E00) == 0x0C00;
  const bool is_dual = (first & 0xFFDF) == 0xE95D, is_multiple = (first & 0xFFDF) == 0xE91D;
  const bool is_float_or_vector = (first & 0xFF9F) == 0xED1D;
  return is_multiple || ((is_single || is_dual || is_float_or_vector) && second & 0x7F);
}

#endif  // KR_INSTRUCTIONS_H_

#include "addressing.h"

#define NO_ACCESS ((kr_addressing){0})
#define UNDEFINED ((kr_addressing){.count = 1})

static uint32_t bits(uint32_t half, int lowest, int count) {
  return half >> lowest & ((1u << count) - 1);
}

static kr_addressing run_of(uint32_t count, uint32_t bytes, bool is_load, uint32_t base,
                            int offset) {
  return (kr_addressing){(int16_t)offset, (uint8_t)base,  KR_NO_INDEX, 0,
                         (uint8_t)bytes,  (uint8_t)count, !is_load};
}

static kr_addressing indexed(uint32_t bytes, bool is_load, uint32_t base, uint32_t index,
                             uint32_t shift) {
  if (index == KR_PC) return UNDEFINED;
  kr_addressing found = run_of(1, bytes, is_load, base, 0);
  found.index = (uint8_t)index, found.shift = (uint8_t)shift;
  return found;
}

// The words start at the register, or else they end just below it.
static kr_addressing words(uint32_t count, bool is_load, uint32_t base, bool goes_up) {
  return run_of(count, 4, is_load, base, goes_up ? 0 : -4 * (int)count);
}

static int signed_by(bool is_added, uint32_t offset) {
  return is_added ? (int)offset : -(int)offset;
}

static uint32_t listed(uint32_t registers) { return (uint32_t)__builtin_popcount(registers); }

static kr_addressing narrow(uint32_t code) {
  const uint32_t base = bits(code, 3, 3), five = bits(code, 6, 5), eight = bits(code, 0, 8);
  const bool is_load = bits(code, 11, 1);
  switch (code >> 12) {
    case 0x4:
      return is_load ? run_of(1, 4, true, KR_PC, 4 * (int)eight) : NO_ACCESS;
    case 0x5: {
      // STR, STRH, STRB, LDRSB, LDR, LDRH, LDRB and LDRSH.
      static const uint8_t sizes[] = {4, 2, 1, 1, 4, 2, 1, 2};
      const uint32_t which = bits(code, 9, 3);
      return indexed(sizes[which], which >= 3, base, bits(code, 6, 3), 0);
    }
    case 0x6:
      return run_of(1, 4, is_load, base, 4 * (int)five);
    case 0x7:
      return run_of(1, 1, is_load, base, (int)five);
    case 0x8:
      return run_of(1, 2, is_load, base, 2 * (int)five);
    case 0x9:
      return run_of(1, 4, is_load, KR_SP, 4 * (int)eight);
    case 0xB:
      // PUSH and POP.
      if (bits(code, 9, 2) != 2) return NO_ACCESS;
      return words(listed(bits(code, 0, 9)), is_load, KR_SP, is_load);
    case 0xC:
      return words(listed(eight), is_load, bits(code, 8, 3), true);
    default:
      return NO_ACCESS;
  }
}

static kr_addressing single(uint32_t first, uint32_t second) {
  const uint32_t base = bits(first, 0, 4), bytes = 1u << bits(first, 5, 2);
  const bool is_load = bits(first, 4, 1), has_twelve_bits = bits(first, 7, 1);
  const bool is_only_offset = has_twelve_bits || base == KR_PC;
  // Among these are the loads and stores of Advanced SIMD.
  if (!is_load && (bits(first, 8, 1) || base == KR_PC)) return UNDEFINED;
  if (is_load && bytes < 4 && second >> 12 == KR_PC) {
    // A byte or a halfword for pc is a hint to a cache, which neither writes back nor is LDRT.
    return is_only_offset || !bits(second, 11, 1) || bits(second, 8, 3) == 4 ? NO_ACCESS
                                                                             : UNDEFINED;
  }
  if (is_only_offset) {
    return run_of(1, bytes, is_load, base, signed_by(has_twelve_bits, bits(second, 0, 12)));
  }
  if (!bits(second, 11, 1)) {
    return indexed(bytes, is_load, base, bits(second, 0, 4), bits(second, 4, 2));
  }
  const int offset = signed_by(bits(second, 9, 1), bits(second, 0, 8));
  return run_of(1, bytes, is_load, base, bits(second, 10, 1) ? offset : 0);
}

static kr_addressing wide(uint32_t first, uint32_t second) {
  if (first >> 9 == 0x7C) return single(first, second);
  const uint32_t base = bits(first, 0, 4), eight = bits(second, 0, 8);
  const bool is_load = bits(first, 4, 1), writes_back = bits(first, 5, 1);
  const bool is_added = bits(first, 7, 1), is_before = bits(first, 8, 1);
  const int offset = signed_by(is_added, 4 * eight);
  if (first >> 9 == 0x76) {
    // Floating point. With neither of those bits it moves between registers.
    const bool is_double = bits(second, 8, 1);
    if (!is_before && !is_added) return NO_ACCESS;
    if (is_before && !writes_back) return run_of(1 + is_double, 4, is_load, base, offset);
    return run_of(eight & ~(uint32_t)is_double, 4, is_load, base, is_added ? 0 : offset);
  }
  if (first >> 9 != 0x74) return NO_ACCESS;
  if (!bits(first, 6, 1)) return words(listed(second), is_load, base, is_added);
  if (is_before || writes_back) return run_of(2, 4, is_load, base, is_before ? offset : 0);
  // What is left are the exclusive accesses, TBB and TBH.
  if (!is_added) return run_of(1, 4, is_load, base, 4 * (int)eight);
  const uint32_t shift = bits(second, 4, 2);
  if (bits(second, 6, 2)) return run_of(1, 1u << shift, is_load, base, 0);
  return indexed(1u << shift, true, base, bits(second, 0, 4), shift);
}

kr_addressing kr_addressing_of(uint32_t pc, uint32_t code) {
  const uint32_t first = code & 0xFFFF;
  kr_addressing found = first < 0xE800 ? narrow(first) : wide(first, code >> 16);
  // An instruction reads pc as 4 more than its own address. A literal's is rounded down to a word.
  if (found.base == KR_PC) found.offset += found.index == KR_NO_INDEX ? 4 - pc % 4 : 4;
  return found;
}

// Under `-icount shift=7`, QEMU advances its clock by exactly 128 ns for each instruction, so any
// timer that ticks at least twice as often counts instructions.
#ifndef KR_ICOUNT_H_
#define KR_ICOUNT_H_

#include <stdint.h>

static inline uint32_t kr_icount_instructions(uint32_t ticks, uint32_t hz) {
  const uint64_t quarter_ns = (uint64_t)ticks * (UINT32_C(4000000000) / hz);
  return (uint32_t)((quarter_ns + 4 * 64) / (4 * 128));
}

#endif  // KR_ICOUNT_H_

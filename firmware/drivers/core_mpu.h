// Makes the image's code read-only wherever it lies, and lets a null pointer trap, if the core has
// an MPU. The kind of MPU is asked at run time, since an image for an older core runs on a newer.
// From B3.5 of the Armv7-M Architecture Reference Manual, and B10 of Armv8-M's.
#ifndef KR_CORE_MPU_H_
#define KR_CORE_MPU_H_

#include "cortex_m.h"

#define MPU_TYPE KR_REGISTER(0xE000ED90)
#define MPU_CTRL KR_REGISTER(0xE000ED94)
#define MPU_RNR KR_REGISTER(0xE000ED98)
#define MPU_RBAR KR_REGISTER(0xE000ED9C)
#define MPU_RASR_OR_RLAR KR_REGISTER(0xE000EDA0)
#define MPU_MAIR0 KR_REGISTER(0xE000EDC0)

enum { MPU_ON = 1, MPU_DEFAULT_MAP = 4, MPU_REGION_ON = 1, MPU_LOG2_NULL = 10 };
enum { MPU_V7_READ_ONLY = 6 << 24 | 1 << 17, MPU_V7_LOG2_SMALLEST = 8 };
enum { MPU_V8_READ_ONLY = 4, MPU_V8_NORMAL = 0xAA, MPU_V8_GRAIN = 32 };

static inline void core_mpu_region(uint32_t region, uint32_t base, uint32_t rest) {
  MPU_RNR = region;
  MPU_RBAR = base;
  MPU_RASR_OR_RLAR = rest;
}

// A region is an aligned power of two, so the code takes several, and gets as many as there are.
// The highest region wins where two overlap.
static inline void core_mpu_v7(uint32_t regions, uint32_t start, uint32_t end) {
  core_mpu_region(--regions, 0, (MPU_LOG2_NULL - 1) << 1 | MPU_REGION_ON);
  for (uint32_t log2 = 28; log2 >= MPU_V7_LOG2_SMALLEST; log2--) {
    const uint32_t size = UINT32_C(1) << log2;
    for (uint32_t at = (start + size - 1) & -size; regions && at + size <= end; at += size) {
      const uint32_t pair = at & -(2 * size);
      if (pair >= start && pair + 2 * size <= end) continue;  // a larger region has it
      core_mpu_region(--regions, at, MPU_V7_READ_ONLY | (log2 - 1) << 1 | MPU_REGION_ON);
    }
  }
}

// No region can forbid a privileged read, but an address that is in two regions always traps.
static inline void core_mpu_v8(uint32_t start, uint32_t end) {
  MPU_MAIR0 = MPU_V8_NORMAL;
  core_mpu_region(0, start | MPU_V8_READ_ONLY, (end - MPU_V8_GRAIN) | MPU_REGION_ON);
  for (uint32_t region = 1; region <= 2; region++) {
    core_mpu_region(region, 0, ((1 << MPU_LOG2_NULL) - MPU_V8_GRAIN) | MPU_REGION_ON);
  }
}

// `start` and `end` are multiples of 256.
static inline void core_mpu_init(uint32_t start, uint32_t end) {
  const uint32_t regions = MPU_TYPE >> 8 & 255;
  if (!regions) return;
  MPU_CTRL = 0;
  for (uint32_t region = 0; region < regions; region++) core_mpu_region(region, 0, 0);
  if (kr_core_part() >> 8 == KR_BEFORE_ARMV8) {
    core_mpu_v7(regions, start, end);
  } else {
    core_mpu_v8(start, end);
  }
  MPU_CTRL = MPU_ON | MPU_DEFAULT_MAP;
  kr_barrier();
}

#endif  // KR_CORE_MPU_H_

// Makes the Code region of the address map read-only, like flash, and lets a null pointer trap.
// From B3.5 of the Armv7-M Architecture Reference Manual, and B10 of Armv8-M's.
#ifndef KR_MPU_H_
#define KR_MPU_H_

#include "cortex_m.h"

#define MPU_CTRL KR_REGISTER(0xE000ED94)
#define MPU_RNR KR_REGISTER(0xE000ED98)
#define MPU_RBAR KR_REGISTER(0xE000ED9C)

enum { MPU_ON = 1, MPU_LOG2_NULL = 12, MPU_LOG2_CODE = 29 };

#if __ARM_ARCH >= 8
#define MPU_RLAR KR_REGISTER(0xE000EDA0)
#define MPU_MAIR0 KR_REGISTER(0xE000EDC0)

enum { MPU_READ_WRITE = 0, MPU_READ_ONLY = 4, MPU_NEVER_EXECUTE = 1 };
// Indices into MAIR0.
enum { MPU_DEVICE, MPU_NORMAL };

static inline void mpu_region(uint32_t region, uint32_t start, uint32_t end, uint32_t access,
                              uint32_t type) {
  MPU_RNR = region;
  MPU_RBAR = start | access;
  MPU_RLAR = (end - 32) | type << 1 | 1;
}

// No region can forbid a privileged read, so the default map is off and the first page in none.
static inline void mpu_init(void) {
  MPU_MAIR0 = 0xFF << 8 * MPU_NORMAL;
  mpu_region(0, 1 << MPU_LOG2_NULL, 1 << MPU_LOG2_CODE, MPU_READ_ONLY, MPU_NORMAL);
  mpu_region(1, 1 << MPU_LOG2_CODE, 0x40000000, MPU_READ_WRITE, MPU_NORMAL);
  mpu_region(2, 0x40000000, 0x60000000, MPU_READ_WRITE | MPU_NEVER_EXECUTE, MPU_DEVICE);
  mpu_region(3, 0x60000000, 0xA0000000, MPU_READ_WRITE, MPU_NORMAL);
  MPU_CTRL = MPU_ON;
  kr_barrier();
}
#else
#define MPU_RASR KR_REGISTER(0xE000EDA0)

enum { MPU_NO_ACCESS = 0, MPU_READ_ONLY = 6, MPU_NORMAL = 1 << 17, MPU_DEFAULT_MAP = 4 };

static inline void mpu_region_from_zero(uint32_t region, uint32_t log2_size, uint32_t access) {
  MPU_RNR = region;
  MPU_RBAR = 0;
  MPU_RASR = access << 24 | MPU_NORMAL | (log2_size - 1) << 1 | 1;
}

// Only the region's lower half. Some chips have RAM in the other, and Renode 1.16 never reaches a
// handler if the MPU refuses the frame of a stack that has overflowed into it.
static inline void mpu_init(void) {
  mpu_region_from_zero(0, MPU_LOG2_CODE - 1, MPU_READ_ONLY);
  mpu_region_from_zero(1, MPU_LOG2_NULL, MPU_NO_ACCESS);
  MPU_CTRL = MPU_ON | MPU_DEFAULT_MAP;
  kr_barrier();
}
#endif

#endif  // KR_MPU_H_

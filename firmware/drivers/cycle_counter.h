// The DWT's cycle counter, from C1.6.5 and C1.8 of the Armv7-M Architecture Reference Manual.
#ifndef KR_CYCLE_COUNTER_H_
#define KR_CYCLE_COUNTER_H_

#include "cortex_m.h"

#define DEMCR KR_REGISTER(0xE000EDFC)
#define DWT_CTRL KR_REGISTER(0xE0001000)
#define DWT_CYCCNT KR_REGISTER(0xE0001004)
#define DWT_LAR KR_REGISTER(0xE0001FB0)
#define DWT_KEY 0xC5ACCE55

enum { DEMCR_TRCENA = 1 << 24, DWT_CYCCNTENA = 1 };

static uint32_t dwt_zero;

static inline void cycle_counter_start(void) {
  // Each time, since a debugger turns these off when it disconnects.
  DEMCR |= DEMCR_TRCENA;
  if (kr_core_part() == KR_CORTEX_M7) DWT_LAR = DWT_KEY;
  DWT_CTRL |= DWT_CYCCNTENA;
  dwt_zero = DWT_CYCCNT;
}

static inline uint32_t cycle_counter_read(void) { return DWT_CYCCNT - dwt_zero; }

#endif  // KR_CYCLE_COUNTER_H_

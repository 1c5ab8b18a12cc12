// The APB timer of Arm's Cortex-M System Design Kit (DDI 0479, 4.4) as QEMU's instruction counter.
// Define CMSDK_TIMER and CMSDK_TIMER_HZ first.
#ifndef KR_CMSDK_TIMER_H_
#define KR_CMSDK_TIMER_H_

#include "board.h"
#include "icount.h"

#define TIMER_CTRL KR_REGISTER(CMSDK_TIMER + 0x00)
#define TIMER_VALUE KR_REGISTER(CMSDK_TIMER + 0x04)
#define TIMER_RELOAD KR_REGISTER(CMSDK_TIMER + 0x08)

static void timer_start(void) {
  TIMER_CTRL = 0;
  TIMER_RELOAD = UINT32_MAX;
  TIMER_VALUE = UINT32_MAX;
  TIMER_CTRL = 1;
}

static uint32_t timer_instructions(void) {
  return kr_icount_instructions(UINT32_MAX - TIMER_VALUE, CMSDK_TIMER_HZ);
}

static inline void cmsdk_timer_init(kr_port *port) {
  port->counter_unit = KR_COUNTS_INSTRUCTIONS;
  port->counter_start = timer_start;
  port->counter_read = timer_instructions;
}

#endif  // KR_CMSDK_TIMER_H_

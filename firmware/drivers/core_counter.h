// Counts cycles with whatever the core has: the DWT, or else SysTick, or else nothing. From C1.8
// and B3.3 of the Armv7-M Architecture Reference Manual.
#ifndef KR_CORE_COUNTER_H_
#define KR_CORE_COUNTER_H_

#include "cycle_counter.h"

#define SYST_CSR KR_REGISTER(0xE000E010)
#define SYST_RVR KR_REGISTER(0xE000E014)
#define SYST_CVR KR_REGISTER(0xE000E018)

enum { SYST_ON = 1, SYST_INTERRUPT = 2, SYST_CORE_CLOCK = 4, SYST_BITS = 24, SYST_TOP = 0xFFFFFF };

static volatile uint32_t systick_wraps;

void kr_systick_handler(void) { systick_wraps++; }

static void systick_start(void) {
  systick_wraps = 0;
  SYST_CVR = 0;
  kr_unmask_interrupts();
  SYST_CSR = SYST_CORE_CLOCK | SYST_INTERRUPT | SYST_ON;
}

static uint32_t systick_cycles(void) {
  SYST_CSR = SYST_CORE_CLOCK | SYST_INTERRUPT;
  // Lets the interrupt of a last wrap in.
  kr_barrier();
  kr_mask_interrupts();
  return systick_wraps << SYST_BITS | (-SYST_CVR & SYST_TOP);
}

static inline void core_counter_init(kr_port *port) {
#if __ARM_ARCH_ISA_THUMB >= 2
  cycle_counter_start();
  kr_barrier();
  if (cycle_counter_read()) {
    port->counter_unit = KR_COUNTS_CYCLES;
    port->counter_start = cycle_counter_start;
    port->counter_read = cycle_counter_read;
    return;
  }
#endif
  SYST_CSR = SYST_CORE_CLOCK;
  SYST_RVR = SYST_TOP;
  // The smallest cores may be made without it.
  if (SYST_RVR != SYST_TOP) return;
  port->counter_unit = KR_COUNTS_CYCLES;
  port->counter_start = systick_start;
  port->counter_read = systick_cycles;
}

#endif  // KR_CORE_COUNTER_H_

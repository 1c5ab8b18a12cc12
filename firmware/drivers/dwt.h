// The cycle counter of the Armv7-M Architecture Reference Manual (C1.6.5, C1.8), for a board that
// has a buffered UART.
#ifndef KR_DWT_H_
#define KR_DWT_H_

#include "buffered_uart.h"

#define DEMCR KR_REGISTER(0xE000EDFC)
#define DWT_CTRL KR_REGISTER(0xE0001000)
#define DWT_CYCCNT KR_REGISTER(0xE0001004)

enum { DEMCR_TRCENA = 1 << 24, DWT_CYCCNTENA = 1 };

static uint32_t dwt_zero;

static void dwt_start(void) {
  uart_pause();
  // Each time, since a debugger turns these off when it disconnects.
  DEMCR |= DEMCR_TRCENA;
  DWT_CTRL |= DWT_CYCCNTENA;
  dwt_zero = DWT_CYCCNT;
}

static uint32_t dwt_cycles(void) { return DWT_CYCCNT - dwt_zero; }

static inline void dwt_init(kr_port *port) {
  port->counter_unit = KR_COUNTS_CYCLES;
  port->counter_start = dwt_start;
  port->counter_read = dwt_cycles;
}

#endif  // KR_DWT_H_

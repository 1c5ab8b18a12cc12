// The DWT's cycle counter, for a board that has a buffered UART.
#ifndef KR_DWT_H_
#define KR_DWT_H_

#include "buffered_uart.h"
#include "cycle_counter.h"

static void dwt_start(void) {
  uart_pause();
  cycle_counter_start();
}

static inline void dwt_init(kr_port *port) {
  port->counter_unit = KR_COUNTS_CYCLES;
  port->counter_start = dwt_start;
  port->counter_read = cycle_counter_read;
}

#endif  // KR_DWT_H_

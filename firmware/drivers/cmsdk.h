// The APB UART and timer of Arm's Cortex-M System Design Kit (DDI 0479, 4.3 and 4.4), as QEMU
// models them. Define CMSDK_UART, CMSDK_UART_RX_IRQ, CMSDK_TIMER and CMSDK_TIMER_HZ first.
#ifndef KR_CMSDK_H_
#define KR_CMSDK_H_

#include "cortex_m.h"
#include "icount.h"

#define UART_DATA KR_REGISTER(CMSDK_UART + 0x00)
#define UART_STATE KR_REGISTER(CMSDK_UART + 0x04)
#define UART_CTRL KR_REGISTER(CMSDK_UART + 0x08)
#define UART_INTCLEAR KR_REGISTER(CMSDK_UART + 0x0C)
#define UART_BAUDDIV KR_REGISTER(CMSDK_UART + 0x10)
#define TIMER_CTRL KR_REGISTER(CMSDK_TIMER + 0x00)
#define TIMER_VALUE KR_REGISTER(CMSDK_TIMER + 0x04)
#define TIMER_RELOAD KR_REGISTER(CMSDK_TIMER + 0x08)

enum { UART_TX = 1, UART_RX = 2, UART_RX_INTERRUPT = 8 };

static size_t uart_read(uint8_t *bytes, size_t capacity) {
  (void)capacity;
  for (;;) {
    UART_INTCLEAR = UART_RX;
    NVIC_ICPR(CMSDK_UART_RX_IRQ) = NVIC_BIT(CMSDK_UART_RX_IRQ);
    if (UART_STATE & UART_RX) break;
    kr_wait_for_interrupt();
  }
  *bytes = (uint8_t)UART_DATA;
  return 1;
}

static void uart_write(const uint8_t *bytes, size_t count) {
  while (count--) {
    while (UART_STATE & UART_TX) continue;
    UART_DATA = *bytes++;
  }
}

static void timer_start(void) {
  TIMER_CTRL = 0;
  TIMER_RELOAD = UINT32_MAX;
  TIMER_VALUE = UINT32_MAX;
  TIMER_CTRL = 1;
}

static uint32_t timer_instructions(void) {
  return kr_icount_instructions(UINT32_MAX - TIMER_VALUE, CMSDK_TIMER_HZ);
}

static inline void cmsdk_init(kr_port *port) {
  UART_BAUDDIV = 16;
  UART_CTRL = UART_TX | UART_RX | UART_RX_INTERRUPT;
  // QEMU offers the UART no input until its data register has been read once.
  (void)UART_DATA;
  NVIC_ISER(CMSDK_UART_RX_IRQ) = NVIC_BIT(CMSDK_UART_RX_IRQ);
  port->read = uart_read;
  port->write = uart_write;
  port->counter_unit = KR_COUNTS_INSTRUCTIONS;
  port->counter_start = timer_start;
  port->counter_read = timer_instructions;
}

#endif  // KR_CMSDK_H_

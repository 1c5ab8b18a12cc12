// Arm MPS3 with the AN547 image (Cortex-M55), in the Secure state. Tried in QEMU 7.2 only.
#define CMSDK_UART 0x59303000
#define CMSDK_UART_RX_IRQ 33
#include "cmsdk_uart.h"
#include "icount.h"
#include "mpu.h"
#include "qemu_restart.h"

// The system counter of the SSE-300 subsystem.
#define COUNTER_CNTCR KR_REGISTER(0x58100000)
#define COUNTER_CNTCV KR_REGISTER(0x58100008)
#define COUNTER_HZ 32000000

static void counter_start(void) {
  COUNTER_CNTCR = 0;
  COUNTER_CNTCV = 0;
  COUNTER_CNTCR = 1;
}

static uint32_t counter_read(void) { return kr_icount_instructions(COUNTER_CNTCV, COUNTER_HZ); }

void kr_board_init(kr_port *port) {
  mpu_init();
  cmsdk_uart_init(port);
  kr_systick_init(port);
  port->counter_unit = KR_COUNTS_INSTRUCTIONS;
  port->counter_start = counter_start;
  port->counter_read = counter_read;
  qemu_restart_init(port);
}

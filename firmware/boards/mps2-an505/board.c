// Arm MPS2+ with the AN505 image (Cortex-M33), in the Secure state. Tried in QEMU 7.2 only.
#define CMSDK_UART 0x50200000
#define CMSDK_UART_RX_IRQ 32
#define CMSDK_TIMER 0x50000000
#define CMSDK_TIMER_HZ 20000000
#include "cmsdk_timer.h"
#include "cmsdk_uart.h"
#include "mpu.h"
#include "qemu_restart.h"

void kr_board_init(kr_port *port) {
  mpu_init();
  cmsdk_uart_init(port);
  cmsdk_timer_init(port);
  kr_systick_init(port);
  qemu_restart_init(port);
}

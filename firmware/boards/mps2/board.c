// Arm MPS2 with the AN386 (Cortex-M4) or AN500 (Cortex-M7) image. Tried in QEMU 7.2 only.
#define CMSDK_UART 0x40004000
#define CMSDK_UART_RX_IRQ 0
#define CMSDK_TIMER 0x40000000
#define CMSDK_TIMER_HZ 25000000
#include "cmsdk_timer.h"
#include "cmsdk_uart.h"
#include "mpu.h"
#include "qemu_restart.h"

void kr_board_init(kr_port *port) {
  mpu_init();
  // QEMU ignores writes just below this RAM, so only the MPU can trap a stack overflow.
  mpu_region_from_zero(0, MPU_LOG2_CODE, MPU_READ_ONLY);
  kr_barrier();
  cmsdk_uart_init(port);
  cmsdk_timer_init(port);
  kr_systick_init(port);
  qemu_restart_init(port);
}

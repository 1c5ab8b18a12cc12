// Arm MPS2 with the AN386 (Cortex-M4) or AN500 (Cortex-M7) image. Tried in QEMU 7.2 only.
#define CMSDK_UART 0x40004000
#define CMSDK_UART_RX_IRQ 0
#define CMSDK_TIMER 0x40000000
#define CMSDK_TIMER_HZ 25000000
#include "cmsdk.h"

enum { NO_ACCESS = 0, READ_ONLY = 6, NORMAL_MEMORY = 1 << 17 };

static void protect_from_zero(uint32_t region, uint32_t log2_size, uint32_t access) {
  MPU_RNR = region;
  MPU_RBAR = 0;
  MPU_RASR = access << 24 | NORMAL_MEMORY | (log2_size - 1) << 1 | 1;
}

void kr_board_init(kr_port *port) {
  // The code is in RAM here. Make it read-only, like flash, and let a null pointer trap.
  protect_from_zero(0, 22, READ_ONLY);
  protect_from_zero(1, 12, NO_ACCESS);
  MPU_CTRL = MPU_ON_WITH_DEFAULT_MAP;
  kr_barrier();
  cmsdk_init(port);
}

// Turns off the watchdog of a Kinetis KL82.
#include <stdint.h>

#define WDOG_STCTRLH (*(volatile uint16_t *)0x40052000)
#define WDOG_UNLOCK (*(volatile uint16_t *)0x4005200E)

void kr_chip_setup(void) {
  WDOG_UNLOCK = 0xC520;
  WDOG_UNLOCK = 0xD928;
  WDOG_STCTRLH &= ~1;
}

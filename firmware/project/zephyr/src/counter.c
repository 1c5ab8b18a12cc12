// Counts the core's own cycles. A core with no such counter reports no counts.
#include <zephyr/kernel.h>
#include <zephyr/timing/timing.h>

#include "app.h"

static uint32_t started;

static uint32_t cycles(void) {
#if defined(CONFIG_CORTEX_M_DWT) && defined(CONFIG_TIMING_FUNCTIONS)
  return (uint32_t)arch_timing_counter_get();
#elif defined(CONFIG_CORTEX_M_SYSTICK) || defined(CONFIG_XTENSA_TIMER)
  // These system timers run on the core's clock, as most others do not.
  return k_cycle_get_32();
#elif defined(CONFIG_RISCV) && !defined(CONFIG_SOC_FAMILY_ESPRESSIF_ESP32)
  return (uint32_t)csr_read(mcycle);
#else
  return 0;
#endif
}

static void counter_start(void) { started = cycles(); }

static uint32_t counter_read(void) { return cycles() - started; }

void use_cycle_counter(kr_port *port) {
  if (!IS_ENABLED(CONFIG_KERNELRIG_COUNT_CYCLES)) return;
#if defined(CONFIG_CORTEX_M_DWT) && defined(CONFIG_TIMING_FUNCTIONS)
  arch_timing_init();
  arch_timing_start();
#endif
  counter_start();
  k_busy_wait(10);
  if (counter_read() == 0) return;
  port->counter_unit = KR_COUNTS_CYCLES;
  port->counter_start = counter_start;
  port->counter_read = counter_read;
}

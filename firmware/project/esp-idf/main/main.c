// Runs kernelrig's runner on a task of its own.
#include "console.h"
#include "esp_app_desc.h"
#include "esp_attr.h"
#include "esp_cpu.h"
#include "esp_heap_caps.h"
#include "esp_private/panic_internal.h"
#include "esp_system.h"
#include "freertos/FreeRTOS.h"
#include "freertos/task.h"
#include "runner/job.h"

#define INTERNAL_RAM (MALLOC_CAP_INTERNAL | MALLOC_CAP_8BIT)
#define HEAP_TO_SPARE (8 * 1024)
// FreeRTOS keeps its canary and its watchpoint at the end of the stack.
#define STACK_GUARD 128

static StackType_t stack[CONFIG_KERNELRIG_STACK_SIZE + STACK_GUARD] __attribute__((aligned(16)));
static StaticTask_t task;
static kr_port port;
static uint32_t started;

// By this name in the ELF file, the host knows to compare the build id with that file's SHA-256.
const uint8_t *volatile kr_id_is_elf_sha256;

static void counter_start(void) { started = esp_cpu_get_cycle_count(); }

static uint32_t counter_read(void) { return esp_cpu_get_cycle_count() - started; }

void __real_esp_panic_handler(panic_info_t *info);

// The host reads the panic's text. This adds whether a kernel was running, and in which step.
void IRAM_ATTR __wrap_esp_panic_handler(panic_info_t *info) {
  panic_print_str(DRAM_STR("\r\nkernelrig: phase "));
  panic_print_hex((int)kr_job_progress.phase);
  panic_print_str(DRAM_STR(" step "));
  panic_print_hex((int)kr_job_progress.step);
  panic_print_str(DRAM_STR("\r\n"));
  __real_esp_panic_handler(info);
}

static void serve(void *unused) {
  (void)unused;
  kr_serve(&port);
  esp_system_abort("kernelrig: there is too little free RAM for the runner");
}

void app_main(void) {
  use_console(&port);
  const size_t largest = heap_caps_get_largest_free_block(INTERNAL_RAM);
  if (largest > HEAP_TO_SPARE)
    port.memory = heap_caps_malloc(largest - HEAP_TO_SPARE, INTERNAL_RAM);
  port.memory_size = port.memory ? largest - HEAP_TO_SPARE : 0;
  port.stack_limit = (uint8_t *)stack + STACK_GUARD;
  port.counter_unit = KR_COUNTS_CYCLES;
  port.counter_start = counter_start;
  port.counter_read = counter_read;
  port.reset = esp_restart;
  port.announces_start = 1;
  const esp_app_desc_t *description = esp_app_get_description();
  port.build_id = kr_id_is_elf_sha256 = description->app_elf_sha256;
  port.build_id_size = sizeof description->app_elf_sha256;
  // Each core has a cycle counter of its own, so the task must stay on one.
  xTaskCreateStaticPinnedToCore(serve, "kernelrig", sizeof stack, NULL, tskIDLE_PRIORITY + 1, stack,
                                &task, xPortGetCoreID());
}

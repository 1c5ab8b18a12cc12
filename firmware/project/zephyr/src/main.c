// Runs kernelrig's runner on a thread of its own, and reports a fault if that thread dies of one.
#include <stdlib.h>
#include <zephyr/sys/reboot.h>

#include "app.h"

// The C library's printf may want a buffer from the heap.
#define HEAP_TO_SPARE 2048
// Zephyr's guard grows into the stack once a thread uses the FPU.
#define STACK_GUARD 256
// An ELF note has three words and its owner's name before its content.
#define NOTE_HEADER 16
#define SHA1_BYTES 20

extern const uint8_t kernelrig_build_id_note[];

struct k_thread runner_thread;
static K_THREAD_STACK_DEFINE(runner_stack, CONFIG_KERNELRIG_STACK_SIZE + STACK_GUARD);
static kr_port port;

void restart_chip(void) { sys_reboot(SYS_REBOOT_COLD); }

static void take_memory(void) {
  for (size_t size = KB(CONFIG_KERNELRIG_MEMORY_KB); size > 0; size -= KB(1)) {
    // Volatile, or the compiler would drop a malloc that is only freed.
    void *volatile trial = malloc(size + HEAP_TO_SPARE);
    if (!trial) continue;
    free(trial);
    port.memory = malloc(size);
    port.memory_size = port.memory ? size : 0;
    return;
  }
}

static void serve(void *a, void *b, void *c) {
  (void)a, (void)b, (void)c;
  port.stack_limit = (uint8_t *)runner_thread.stack_info.start + STACK_GUARD;
  kr_serve(&port);
}

int main(void) {
  use_console(&port);
  use_cycle_counter(&port);
  take_memory();
  port.reset = restart_chip;
  port.announces_start = 1;
#ifdef CONFIG_KERNELRIG_BUILD_ID
  port.build_id = kernelrig_build_id_note + NOTE_HEADER;
  port.build_id_size = SHA1_BYTES;
#endif

  k_thread_create(&runner_thread, runner_stack, K_THREAD_STACK_SIZEOF(runner_stack), serve, NULL,
                  NULL, NULL, K_LOWEST_APPLICATION_THREAD_PRIO, 0, K_NO_WAIT);
  k_thread_join(&runner_thread, K_FOREVER);
  // From a thread and not from the fault's handler, since USB needs its interrupts.
  if (runner_faulted) kr_report_fault(&runner_fault);
  printk("kernelrig: the runner needs 2 kB of heap, and got %zu bytes\n", port.memory_size);
  return 0;
}

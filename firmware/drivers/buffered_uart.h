// A Cortex-M's UART that goes on receiving, by interrupt, while the runner is busy.
// Define UART_IRQ and UART_BUFFER_SIZE (a power of two) first, and these two functions after.
#ifndef KR_BUFFERED_UART_H_
#define KR_BUFFERED_UART_H_

#include <stdbool.h>

#include "cortex_m.h"

// Takes a byte from the UART if one has come, which also ends its interrupt request.
static bool uart_take(uint8_t *byte);
// Sends a byte, and waits until the UART can take the next.
static void uart_put(uint8_t byte);

static uint8_t uart_buffer[UART_BUFFER_SIZE];
static volatile uint32_t uart_stored, uart_taken;

// Lasts until the next read or write. A board's counter calls this when it starts, so that the
// interrupt adds nothing to a kernel's count or stack: the host then sends only repeats. PRIMASK
// would do as well on a chip, but in Renode it holds faults back too.
static void uart_pause(void) { NVIC_ICER(UART_IRQ) = NVIC_BIT(UART_IRQ); }
static void uart_resume(void) { NVIC_ISER(UART_IRQ) = NVIC_BIT(UART_IRQ); }

static void uart_receive(void) {
  while (uart_stored - uart_taken < UART_BUFFER_SIZE) {
    if (!uart_take(&uart_buffer[uart_stored % UART_BUFFER_SIZE])) return;
    uart_stored++;
  }
  // The next byte stays in the UART until uart_read has made room.
  uart_pause();
}

KR_INTERRUPT_HANDLER(UART_IRQ, uart_receive);

static size_t uart_read(uint8_t *bytes, size_t capacity) {
  uart_resume();
  while (uart_stored == uart_taken) {
    // Masked, so that no byte can come between the check and the wait. Polls as well, because a
    // fault handler is never interrupted.
    kr_mask_interrupts();
    uart_receive();
    if (uart_stored == uart_taken) kr_wait_for_interrupt();
    kr_unmask_interrupts();
  }
  size_t count = 0;
  for (; count < capacity && uart_taken != uart_stored; uart_taken++) {
    bytes[count++] = ((volatile uint8_t *)uart_buffer)[uart_taken % UART_BUFFER_SIZE];
  }
  return count;
}

static void uart_write(const uint8_t *bytes, size_t count) {
  uart_resume();
  while (count--) uart_put(*bytes++);
}

#endif  // KR_BUFFERED_UART_H_

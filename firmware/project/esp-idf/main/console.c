// The link to the host, below stdio, which would translate line ends. Many boards have the console
// on both a UART and the chip's own USB port, so the runner answers on whichever it last heard.
#include "console.h"

#include "esp_err.h"
#include "sdkconfig.h"

typedef struct {
  size_t (*read)(uint8_t *bytes, size_t capacity);  // does not wait
  void (*write)(const uint8_t *bytes, size_t count);
} channel;

#if CONFIG_ESP_CONSOLE_UART
#include "driver/uart.h"

#define UART CONFIG_ESP_CONSOLE_UART_NUM
#define UART_BUFFER 2048

static size_t uart_take(uint8_t *bytes, size_t capacity) {
  const int count = uart_read_bytes(UART, bytes, capacity, 0);
  return count > 0 ? (size_t)count : 0;
}

// The driver has no buffer for sending, so a panic's text cannot overtake a frame.
static void uart_send(const uint8_t *bytes, size_t count) { uart_write_bytes(UART, bytes, count); }
#endif

#if CONFIG_ESP_CONSOLE_USB_SERIAL_JTAG || CONFIG_ESP_CONSOLE_SECONDARY_USB_SERIAL_JTAG
#include "esp_rom_sys.h"
#include "hal/usb_serial_jtag_ll.h"

#define HAS_USB 1
#define USB_PATIENCE_US 200000

static size_t usb_take(uint8_t *bytes, size_t capacity) {
  return (size_t)usb_serial_jtag_ll_read_rxfifo(bytes, capacity);
}

// False if nobody is reading.
static bool usb_has_room(void) {
  for (int waited = 0; !usb_serial_jtag_ll_txfifo_writable(); waited += 10) {
    if (waited > USB_PATIENCE_US) return false;
    esp_rom_delay_us(10);
  }
  return true;
}

static void usb_send(const uint8_t *bytes, size_t count) {
  while (count && usb_has_room()) {
    const size_t sent = (size_t)usb_serial_jtag_ll_write_txfifo(bytes, count);
    usb_serial_jtag_ll_txfifo_flush();
    bytes += sent;
    count -= sent;
  }
  // After a full packet, the host holds the data back until a shorter one comes.
  if (!count && usb_has_room()) usb_serial_jtag_ll_txfifo_flush();
}
#elif CONFIG_ESP_CONSOLE_USB_CDC
#include "esp_private/usb_console.h"

#define HAS_USB 1

static size_t usb_take(uint8_t *bytes, size_t capacity) {
  const ssize_t count = esp_usb_console_read_buf((char *)bytes, capacity);
  return count > 0 ? (size_t)count : 0;
}

static void usb_send(const uint8_t *bytes, size_t count) {
  for (ssize_t sent = 0; count && sent >= 0; bytes += sent, count -= (size_t)sent) {
    sent = esp_usb_console_write_buf((const char *)bytes, count);
    esp_usb_console_flush();
  }
}
#elif !CONFIG_ESP_CONSOLE_UART
#error "the runner talks on the console: choose a channel for it in `idf.py menuconfig`"
#endif

static const channel channels[] = {
#if CONFIG_ESP_CONSOLE_UART
    {uart_take, uart_send},
#endif
#ifdef HAS_USB
    {usb_take, usb_send},
#endif
};
static const channel *last_heard = channels;

static size_t console_read(uint8_t *bytes, size_t capacity) {
  for (size_t i = 0;; i = (i + 1) % (sizeof channels / sizeof *channels)) {
    const size_t count = channels[i].read(bytes, capacity);
    if (!count) continue;
    last_heard = &channels[i];
    return count;
  }
}

static void console_write(const uint8_t *bytes, size_t count) { last_heard->write(bytes, count); }

void use_console(kr_port *port) {
#if CONFIG_ESP_CONSOLE_UART
  ESP_ERROR_CHECK(uart_driver_install(UART, UART_BUFFER, 0, 0, NULL, 0));
#endif
  port->read = console_read;
  port->write = console_write;
}

// QEMU's RISC-V `virt` machine, with one 32-bit hart. Tried in QEMU 7.2.
#include "interrupts.h"
#include "riscv.h"

#define TEST_FINISHER KR_REGISTER(0x00100000)
// The CLINT's timer, which ticks once in 100 instructions under `-icount shift=0`.
#define TIMER_COMPARE(half) KR_REGISTER(0x02004000 + 4 * (half))
#define TIMER_NOW(half) KR_REGISTER(0x0200BFF8 + 4 * (half))
#define INSTRUCTIONS_A_TICK 100
#define PLIC_PRIORITY(irq) KR_REGISTER(0x0C000000 + 4 * (irq))
#define PLIC_ENABLE KR_REGISTER(0x0C002000)
#define PLIC_CLAIM KR_REGISTER(0x0C200004)
// An NS16550A.
#define UART(offset) (*(volatile uint8_t *)(0x10000000 + (offset)))
#define UART_DATA UART(0)
#define UART_IER UART(1)
#define UART_LSR UART(5)

enum { UART_IRQ = 10, UART_RECEIVED = 1, UART_CAN_SEND = 0x20 };
enum { FINISHER_POWER_OFF = 0x5555, FINISHER_RESET = 0x7777 };
// Only a locked entry binds machine mode.
enum { PMP_READ = 1, PMP_EXECUTE = 4, PMP_UP_TO_ADDRESS = 8, PMP_LOCKED = 0x80 };

extern uint8_t kr_stack_limit[];

static size_t uart_read(uint8_t *bytes, size_t capacity) {
  (void)capacity;
  // The interrupt has no handler and only ends the wait. A kernel may unmask interrupts.
  KR_CSR_WRITE(mstatus, KR_CSR_READ(mstatus) & ~MSTATUS_INTERRUPTS_ON);
  KR_CSR_WRITE(mie, MIE_EXTERNAL);
  for (;;) {
    PLIC_CLAIM = PLIC_CLAIM;
    if (UART_LSR & UART_RECEIVED) break;
    kr_wait_for_interrupt();
  }
  KR_CSR_WRITE(mie, 0);
  *bytes = UART_DATA;
  return 1;
}

static void uart_write(const uint8_t *bytes, size_t count) {
  while (count--) {
    while (!(UART_LSR & UART_CAN_SEND)) continue;
    UART_DATA = *bytes++;
  }
}

static uint32_t counter_zero;

// QEMU counts exactly under `-icount shift=0`.
static void counter_start(void) { counter_zero = KR_CSR_READ(minstret); }
static uint32_t counter_read(void) { return KR_CSR_READ(minstret) - counter_zero; }

static volatile kr_schedule schedule;

// QEMU counts the ticks from the moment of the write. So the interrupt's place in the code follows
// from the seed alone, if no tick has come between our reading of the time and its own.
KR_IN_HANDLER void set_timer(void) {
  const uint32_t gap = kr_next_gap(&schedule) / 2 + 16, ticks = gap / INSTRUCTIONS_A_TICK + 1;
  uint32_t now;
  do {
    now = TIMER_NOW(0);
    TIMER_COMPARE(1) = TIMER_NOW(1) + (now + ticks < now);
    TIMER_COMPARE(0) = now + ticks;
  } while (TIMER_NOW(0) != now);
  for (uint32_t i = gap; i < ticks * INSTRUCTIONS_A_TICK; i += 2) __asm__ volatile("");
}

__attribute__((interrupt("machine"), used)) void kr_interrupt_handler(void) {
  volatile uint32_t words[KR_HANDLER_WORDS];
  kr_use_stack(words, schedule.random);
  set_timer();
}

static void kr_interrupts(uint32_t seed) {
  if (seed) {
    schedule = kr_schedule_from(seed);
    set_timer();
    KR_CSR_WRITE(mie, MIE_TIMER);
    KR_CSR_WRITE(mstatus, KR_CSR_READ(mstatus) | MSTATUS_INTERRUPTS_ON);
  } else {
    KR_CSR_WRITE(mstatus, KR_CSR_READ(mstatus) & ~MSTATUS_INTERRUPTS_ON);
    KR_CSR_WRITE(mie, 0);
  }
}

static void finish(uint32_t how) {
  TEST_FINISHER = how;
  for (;;) continue;
}

static void reset(void) { finish(FINISHER_RESET); }

#ifdef KR_SEMIHOSTING
static uint32_t fingerprint_at_start;

// The code, and the protection of memory, which software cannot unlock.
static uint32_t fingerprint(void) {
  const uint32_t protection[] = {KR_CSR_READ(pmpcfg0), KR_CSR_READ(pmpcfg1), KR_CSR_READ(pmpcfg2),
                                 KR_CSR_READ(pmpcfg3)};
  return kr_unwatched_hash(kr_code_hash(), protection, sizeof protection);
}

// Without a reset if it can, after which QEMU would have to translate all the code again. A reset
// in QEMU 7.2 would also leave a locked entry locked, so in its place the host starts a new
// emulator.
static void restart(void) {
  if (fingerprint() != fingerprint_at_start) finish(FINISHER_POWER_OFF);
  KR_CSR_WRITE(mie, 0);
  KR_CSR_WRITE(mstatus, 0);
  kr_reset_handler();
}
#endif

void kr_board_init(kr_port *port) {
  // Makes all below the stack read-only, like flash: entry 1 starts at entry 0's address.
  KR_CSR_WRITE(pmpaddr0, UINT32_C(0x80000000) / 4);
  KR_CSR_WRITE(pmpaddr1, (uintptr_t)kr_stack_limit / 4);
  KR_CSR_WRITE(pmpcfg0, (PMP_LOCKED | PMP_UP_TO_ADDRESS | PMP_READ | PMP_EXECUTE) << 8);

  UART_IER = UART_RECEIVED;
  PLIC_PRIORITY(UART_IRQ) = 1;
  PLIC_ENABLE = 1 << UART_IRQ;
  port->interrupts = kr_interrupts;
  port->read = uart_read;
  port->write = uart_write;
  port->reset = reset;
  port->counter_unit = KR_COUNTS_INSTRUCTIONS;
  port->counter_start = counter_start;
  port->counter_read = counter_read;
#ifdef KR_SEMIHOSTING
  fingerprint_at_start = fingerprint();
  port->reset = restart;
#endif
}

// Core registers, from the Armv7-M Architecture Reference Manual (B3.2, B3.4).
#ifndef KR_CORTEX_M_H_
#define KR_CORTEX_M_H_

#include <stdbool.h>

#include "board.h"

#define SYST_CSR KR_REGISTER(0xE000E010)
#define SYST_RVR KR_REGISTER(0xE000E014)
#define SYST_CVR KR_REGISTER(0xE000E018)
#define NVIC_ISER(irq) KR_REGISTER(0xE000E100 + 4 * ((irq) / 32))
#define NVIC_ICER(irq) KR_REGISTER(0xE000E180 + 4 * ((irq) / 32))
#define NVIC_ICPR(irq) KR_REGISTER(0xE000E280 + 4 * ((irq) / 32))
#define NVIC_BIT(irq) (UINT32_C(1) << (irq) % 32)
#define SCB_CPUID KR_REGISTER(0xE000ED00)
#define SCB_ICSR KR_REGISTER(0xE000ED04)
#define SCB_VTOR KR_REGISTER(0xE000ED08)
#define SCB_AIRCR KR_REGISTER(0xE000ED0C)
#define SCB_CFSR KR_REGISTER(0xE000ED28)
#define SCB_MMFAR KR_REGISTER(0xE000ED34)
#define SCB_BFAR KR_REGISTER(0xE000ED38)
#define SCB_CPACR KR_REGISTER(0xE000ED88)
#define FPU_FPCCR KR_REGISTER(0xE000EF34)

#define KR_MOST_INTERRUPTS (__ARM_ARCH >= 7 ? 480 : 32)

// Part numbers in CPUID, and the first digit of those of Armv6-M and Armv7-M.
enum { KR_CORTEX_M0 = 0xC20, KR_CORTEX_M7 = 0xC27, KR_BEFORE_ARMV8 = 0xC };
enum { KR_CORTEX_M55 = 0xD22, KR_CORTEX_M85 = 0xD23, KR_CORTEX_M52 = 0xD24 };

static inline uint32_t kr_core_part(void) { return SCB_CPUID >> 4 & 0xFFF; }

enum { SYST_ON = 1, SYST_INTERRUPT = 2, SYST_CORE_CLOCK = 4, SYST_BITS = 24, SYST_TOP = 0xFFFFFF };
enum { ICSR_CLEAR_SYSTICK = 1 << 25, ICSR_CLEAR_PENDSV = 1 << 27, AIRCR_RESET = 0x05FA0004 };

// Lets the port interrupt kernels with SysTick, and returns false if the core has none. Interrupts
// are then unmasked while a kernel runs, so each one that is enabled needs a handler.
bool kr_systick_init(kr_port *port);
// How often SysTick has interrupted.
extern volatile uint32_t kr_systick_wraps;
// A board that does not call kr_systick_init may define this.
void kr_systick_handler(void);

// Gives one interrupt a handler. A board may do so once.
#define KR_INTERRUPT_HANDLER(irq, handler)                                                        \
  __attribute__((section(".vectors.board"), used)) static void (*const irqs[(irq) + 1])(void) = { \
      [irq] = handler}

// Interrupts are masked from reset on.
static inline void kr_mask_interrupts(void) { __asm__ volatile("cpsid i" ::: "memory"); }
static inline void kr_unmask_interrupts(void) { __asm__ volatile("cpsie i" ::: "memory"); }
static inline uint32_t kr_interrupt_mask(void) {
  uint32_t mask;
  __asm__ volatile("mrs %0, primask" : "=r"(mask));
  return mask;
}

// A pending interrupt ends this wait even while it is masked. Nothing would end it in a fault
// handler (B1.5.19), so there it returns at once.
static inline void kr_wait_for_interrupt(void) {
  uint32_t exception;
  __asm__ volatile("mrs %0, ipsr" : "=r"(exception));
  if (!exception) __asm__ volatile("wfi" ::: "memory");
}

static inline void kr_barrier(void) { __asm__ volatile("dsb\n isb" ::: "memory"); }

static inline void kr_reset_chip(void) {
  kr_barrier();
  SCB_AIRCR = AIRCR_RESET;
  for (;;) kr_barrier();
}

#endif  // KR_CORTEX_M_H_

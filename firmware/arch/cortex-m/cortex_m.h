// Core registers, from the Armv7-M Architecture Reference Manual (B3.2, B3.4, B3.5).
#ifndef KR_CORTEX_M_H_
#define KR_CORTEX_M_H_

#include "board.h"

#define NVIC_ISER(irq) KR_REGISTER(0xE000E100 + 4 * ((irq) / 32))
#define NVIC_ICPR(irq) KR_REGISTER(0xE000E280 + 4 * ((irq) / 32))
#define NVIC_BIT(irq) (UINT32_C(1) << (irq) % 32)
#define SCB_AIRCR KR_REGISTER(0xE000ED0C)
#define SCB_CFSR KR_REGISTER(0xE000ED28)
#define SCB_MMFAR KR_REGISTER(0xE000ED34)
#define SCB_BFAR KR_REGISTER(0xE000ED38)
#define SCB_CPACR KR_REGISTER(0xE000ED88)
#define MPU_CTRL KR_REGISTER(0xE000ED94)
#define MPU_RNR KR_REGISTER(0xE000ED98)
#define MPU_RBAR KR_REGISTER(0xE000ED9C)
#define MPU_RASR KR_REGISTER(0xE000EDA0)
#define MPU_RLAR MPU_RASR  // its name and meaning in Armv8-M
#define MPU_MAIR0 KR_REGISTER(0xE000EDC0)
#define MPU_ON_WITH_DEFAULT_MAP 5

// Interrupts stay masked, so a pending one ends this wait and runs no handler.
static inline void kr_wait_for_interrupt(void) { __asm__ volatile("wfi" ::: "memory"); }

static inline void kr_barrier(void) { __asm__ volatile("dsb\n isb" ::: "memory"); }

#endif  // KR_CORTEX_M_H_

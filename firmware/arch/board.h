// Between an architecture's start-up code and a board's folder.
#ifndef KR_BOARD_H_
#define KR_BOARD_H_

#include "kr_port.h"

#define KR_REGISTER(address) (*(volatile uint32_t *)(address))

// The speed of the board's UART. A `pyocd` target defines it from its `baud`.
#ifndef KR_BAUD
#define KR_BAUD 115200
#endif

// Sets the chip up and adds its UART and counter to `port`, which already has its memory, stack,
// build id and reset. With KR_SEMIHOSTING or KR_RTT defined, the start-up code supplies the link
// instead.
void kr_board_init(kr_port *port);

// What a target's `setup` file defines. It is the first code to run, before static data is set up.
void kr_chip_setup(void);

// Sets up .data and .bss and runs the program. Returns when the link closes.
void kr_start(void (*reset)(void));
// Ends the emulator if it can, and otherwise waits for a reset.
_Noreturn void kr_halt(void);

#ifdef KR_SEMIHOSTING
// For an emulated board that starts again without a reset, to tell that nothing has changed. The
// first goes on from `hash` over whole words. The second covers the image but for its vectors.
uint32_t kr_unwatched_hash(uint32_t hash, const volatile void *start, size_t bytes);
uint32_t kr_code_hash(void);
#endif

#endif  // KR_BOARD_H_

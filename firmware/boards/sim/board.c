// The bare Cortex-M that unicorn emulates. It has no peripheral, and talks by semihosting.
#include "board.h"

// The first of the semihosting operations that are left to applications. Our emulator takes it for
// a reset, since watching writes to AIRCR would slow every store.
#define SYS_RESET 0x100

static void reset(void) { kr_semihost(SYS_RESET, NULL); }

void kr_board_init(kr_port *port) { port->reset = reset; }

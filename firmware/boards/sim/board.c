// The bare Cortex-M that unicorn emulates. It has no peripheral, and talks by semihosting.
#include "board.h"
#include "semihosting.h"

// No semihosting operation has this number. Our emulator takes it for a reset, since watching
// writes to AIRCR would slow every store.
#define SYS_RESET 0xFF

static void reset(void) { KR_SEMIHOST(SYS_RESET, NULL); }

void kr_board_init(kr_port *port) { port->reset = reset; }

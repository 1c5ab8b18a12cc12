// The bare Cortex-M that unicorn emulates. It has no peripheral, and talks by semihosting.
#include "board.h"

void kr_board_init(kr_port *port) { port->reset = NULL; }

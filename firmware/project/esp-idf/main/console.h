#ifndef KERNELRIG_CONSOLE_H_
#define KERNELRIG_CONSOLE_H_

#include "kr_port.h"

// Fills in the port's `read` and `write`.
void use_console(kr_port *port);

#endif  // KERNELRIG_CONSOLE_H_

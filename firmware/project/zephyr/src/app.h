// What the files of this application share.
#ifndef KERNELRIG_APP_H_
#define KERNELRIG_APP_H_

#include <zephyr/kernel.h>

#include "kr_port.h"

// The thread on which the kernels run.
extern struct k_thread runner_thread;
// What ended that thread, once `runner_faulted` is set.
extern kr_fault runner_fault;
extern volatile bool runner_faulted;

void restart_chip(void);
// These two fill in their members of the port.
void use_console(kr_port *port);
void use_cycle_counter(kr_port *port);

#endif  // KERNELRIG_APP_H_

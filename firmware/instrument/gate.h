// Keeps the code under test from the host's files and commands, which QEMU's semihosting offers.
//
// A plugin sees no register. So a semihosting trap may run only straight after the instructions of
// firmware/arch/semihosting.h, which say what it does, and only to use the console. Any other ends
// QEMU before it has any effect.
#ifndef KR_GATE_H_
#define KR_GATE_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Whether kr_gate_on_instruction must be called each time before this instruction runs.
bool kr_gate_concerns(uint32_t code, size_t bytes, bool is_riscv);
void kr_gate_on_instruction(uint32_t pc, uint32_t code, bool is_riscv);

#endif  // KR_GATE_H_

// Which memory an instruction of a Cortex-M4 will touch, from its encoding. From A5.2, A5.3 and
// A6.5 of the Armv7-M Architecture Reference Manual.
#ifndef KR_ADDRESSING_H_
#define KR_ADDRESSING_H_

#include <stdbool.h>
#include <stdint.h>

enum { KR_SP = 13, KR_PC = 15, KR_NO_INDEX };

// It makes `count` accesses of `bytes` each, one after another, from the address
//   base + offset + (index << shift)
// where `base` and `index` are the numbers of registers, and pc holds the instruction's address.
typedef struct {
  int16_t offset;
  uint8_t base, index, shift, bytes, count;
  bool is_write;
} kr_addressing;

// `code` has its first halfword lowest. The count is 0 if the instruction touches no memory.
// Otherwise `bytes` is 0 for a load or store that unicorn would run, though the manual calls it
// undefined or unpredictable on this core. For one that unicorn traps, the answer means nothing.
kr_addressing kr_addressing_of(uint32_t pc, uint32_t code);

#endif  // KR_ADDRESSING_H_

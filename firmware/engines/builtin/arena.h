// The engine's memory: planned buffers from the low end, lasting ones from the high end.
#ifndef KR_ARENA_H_
#define KR_ARENA_H_

#include "kr_kernel.h"

// A tensor or a scratch buffer, and the nodes between which it holds data.
typedef struct {
  void **address;
  size_t bytes, offset;
  int32_t first, last;
  kr_role role;
  size_t index;
  size_t shift;
} kr_placement;

void kr_arena_begin(uint8_t *memory, size_t size, bool guarded);
// Zeroed memory for the engine's own records. NULL when the arena has run out.
void *kr_arena_records(size_t count, size_t size);
// A copy of a constant tensor's data, between two bands. NULL when the arena has run out.
void *kr_arena_constant(size_t index, const void *data, size_t bytes, size_t shift);
// Sets each address. Unless guarded, buffers that are never live together share memory.
bool kr_arena_place(kr_placement *buffers, size_t count);
bool kr_arena_ran_out(void);
size_t kr_arena_used(void);

#endif  // KR_ARENA_H_

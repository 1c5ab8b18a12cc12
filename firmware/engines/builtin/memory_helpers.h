// Alignment and sizes: the base of the allocator. Every result that could overflow is checked.
#ifndef KR_MEMORY_HELPERS_H_
#define KR_MEMORY_HELPERS_H_

#include "kr_kernel.h"

// Sizes stay below this on every host, so that a model means the same on 32 and 64 bits.
#define KR_MAX_BYTES INT32_MAX

// `alignment` is any positive number, not only a power of two.
uint8_t *kr_align_pointer_up(uint8_t *pointer, size_t alignment);
uint8_t *kr_align_pointer_down(uint8_t *pointer, size_t alignment);
bool kr_align_size_up(size_t size, size_t alignment, size_t *aligned);

// Bytes that an element takes in an arena; 0 for a type with no fixed size.
size_t kr_type_size(kr_type type);

// Sets `count` and `bytes` from the type and dims. A tensor with no dims is a scalar.
// Fails on a negative dimension, a type with no size, or more than KR_MAX_BYTES.
bool kr_size_tensor(kr_tensor *tensor);

// Gives an output with no dims those of its higher-rank input, the second on a tie.
// Fails if the output has dims, or not that input's type.
bool kr_shape_from_inputs(const kr_tensor *first, const kr_tensor *second, kr_tensor *output);

#endif  // KR_MEMORY_HELPERS_H_

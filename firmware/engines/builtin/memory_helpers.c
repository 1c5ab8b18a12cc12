#include "memory_helpers.h"

uint8_t *kr_align_pointer_down(uint8_t *pointer, size_t alignment) {
  return (uint8_t *)((uintptr_t)pointer - (uintptr_t)pointer % alignment);
}

static size_t padding(uintptr_t value, size_t alignment) {
  return (alignment - value % alignment) % alignment;
}

uint8_t *kr_align_pointer_up(uint8_t *pointer, size_t alignment) {
  return (uint8_t *)((uintptr_t)pointer + padding((uintptr_t)pointer, alignment));
}

bool kr_align_size_up(size_t size, size_t alignment, size_t *aligned) {
  *aligned = size + padding(size, alignment);
  return *aligned >= size;
}

size_t kr_type_size(kr_type type) {
  switch (type) {
    case KR_INT8:
    case KR_UINT8:
    case KR_BOOL:
    case KR_INT4:
      return 1;
    case KR_INT16:
    case KR_UINT16:
    case KR_FLOAT16:
      return 2;
    case KR_INT32:
    case KR_UINT32:
    case KR_FLOAT32:
    case KR_RESOURCE:
      return 4;
    case KR_INT64:
    case KR_UINT64:
    case KR_FLOAT64:
    case KR_COMPLEX64:
      return 8;
    case KR_COMPLEX128:
      return 16;
    default:
      return 0;
  }
}

bool kr_size_tensor(kr_tensor *tensor) {
  const size_t element = kr_type_size(tensor->type);
  KR_ENSURE(element != 0);
  // The limit holds with any 0 left out too, since kernels multiply a few dims at a time.
  int64_t count = 1;
  bool empty = false;
  for (int32_t axis = 0; axis < tensor->rank; axis++) {
    KR_ENSURE(tensor->dims[axis] >= 0);
    empty |= tensor->dims[axis] == 0;
    if (tensor->dims[axis]) count *= tensor->dims[axis];
    KR_ENSURE(count <= (int64_t)(KR_MAX_BYTES / element));
  }
  tensor->count = empty ? 0 : (int32_t)count;
  tensor->bytes = (size_t)tensor->count * element;
  return true;
}

bool kr_shape_from_inputs(const kr_tensor *first, const kr_tensor *second, kr_tensor *output) {
  const kr_tensor *source = first->rank > second->rank ? first : second;
  KR_ENSURE(output->rank == 0 && output->type == source->type);
  // Dims never change once they are set, so they are shared and nothing is allocated.
  output->rank = source->rank;
  output->dims = source->dims;
  return kr_size_tensor(output);
}

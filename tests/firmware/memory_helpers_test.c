// Exits with 0 if every check holds, and prints those that do not.
#include "memory_helpers.h"

#include <stdio.h>

static int failures;

#define CHECK(condition) \
  (void)((condition) || (failures++, printf("%d: %s\n", __LINE__, #condition)))
#define TENSOR(of, ...) \
  ((kr_tensor){         \
      .type = of, .rank = sizeof((int32_t[]){__VA_ARGS__}) / 4, .dims = (int32_t[]){__VA_ARGS__}})

void kr_log(const char *text) { (void)text; }

static void alignment(void) {
  static uint8_t memory[256];
  for (size_t to = 1; to <= 33; to++) {
    for (uint8_t *at = memory + 64; at < memory + 128; at++) {
      const uint8_t *up = kr_align_pointer_up(at, to), *down = kr_align_pointer_down(at, to);
      CHECK((uintptr_t)up % to == 0 && up >= at && up < at + to);
      CHECK((uintptr_t)down % to == 0 && down <= at && down > at - to);
    }
  }
  size_t size;
  CHECK(kr_align_size_up(0, 16, &size) && size == 0);
  CHECK(kr_align_size_up(16, 16, &size) && size == 16);
  CHECK(kr_align_size_up(17, 16, &size) && size == 32);
  CHECK(kr_align_size_up(22, 7, &size) && size == 28);
  CHECK(!kr_align_size_up(SIZE_MAX - 3, 16, &size));
}

static void sizes(void) {
  // In the order of the schema's TensorType.
  static const size_t expected[] = {4, 2, 4, 1, 8, 0, 1, 2, 8, 1, 8, 16, 8, 4, 0, 4, 2, 1, 0};
  for (size_t type = 0; type < sizeof expected / sizeof *expected; type++) {
    CHECK(kr_type_size((kr_type)type) == expected[type]);
  }
  kr_tensor t = TENSOR(KR_INT16, 3, 5, 7);
  CHECK(kr_size_tensor(&t) && t.count == 105 && t.bytes == 210);
  t = (kr_tensor){.type = KR_COMPLEX128};
  CHECK(kr_size_tensor(&t) && t.count == 1 && t.bytes == 16);
  t = TENSOR(KR_INT8, 4, 0);
  CHECK(kr_size_tensor(&t) && t.bytes == 0);
  CHECK(kr_size_tensor(&TENSOR(KR_INT8, INT32_MAX)));
  CHECK(!kr_size_tensor(&TENSOR(KR_INT8, 65536, 65537)));
  CHECK(!kr_size_tensor(&TENSOR(KR_INT8, 65536, 65536, 65536, 65536, 3)));
  CHECK(!kr_size_tensor(&TENSOR(KR_FLOAT32, (1 << 30) + 4)));
  CHECK(!kr_size_tensor(&TENSOR(KR_INT8, -3, -2)));
  CHECK(!kr_size_tensor(&TENSOR(KR_STRING, 1)));
}

static void shape_from_inputs(void) {
  const kr_tensor low = TENSOR(KR_INT8, 7), high = TENSOR(KR_INT8, 2, 3),
                  tie = TENSOR(KR_INT8, 1, 4);
  kr_tensor out = {.type = KR_INT8};
  CHECK(kr_shape_from_inputs(&high, &low, &out) && out.rank == 2 && out.bytes == 6);
  CHECK(!kr_shape_from_inputs(&high, &low, &out));
  out = (kr_tensor){.type = KR_INT8};
  CHECK(kr_shape_from_inputs(&high, &tie, &out) && out.dims[1] == 4);
  // Fewer bytes than its dims take, which upstream would allocate too little for.
  const kr_tensor deep = TENSOR(KR_INT8, 1, 1, 1, 1, 1);
  out = (kr_tensor){.type = KR_INT8};
  CHECK(kr_shape_from_inputs(&low, &deep, &out) && out.rank == 5 && out.dims[4] == 1);
  out = (kr_tensor){.type = KR_INT16};
  CHECK(!kr_shape_from_inputs(&high, &low, &out));
}

int main(void) {
  alignment();
  sizes();
  shape_from_inputs();
  return failures != 0;
}

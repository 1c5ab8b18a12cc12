// A reader of FlatBuffers and FlexBuffers (flatbuffers.dev/internals) that trusts no offset.
// A read outside the file, or a misaligned one, gives zero and marks the file as bad.
#ifndef KR_FLATBUFFER_H_
#define KR_FLATBUFFER_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
  const uint8_t *bytes;
  uint32_t size;
  bool bad;
} kr_file;

// A table's position in the file. 0 stands for an absent table, all of whose fields are absent.
typedef uint32_t kr_table;

// Its elements lie within the file. An absent vector is empty.
typedef struct {
  const void *data;
  uint32_t count;
} kr_vector;

kr_table kr_root_table(kr_file *file);
// An unsigned field of 1, 2 or 4 bytes.
uint32_t kr_scalar_field(kr_file *file, kr_table table, int field, uint32_t width,
                         uint32_t fallback);
kr_table kr_table_field(kr_file *file, kr_table table, int field);
kr_vector kr_vector_field(kr_file *file, kr_table table, int field, uint32_t element_size);
kr_table kr_table_at(kr_file *file, kr_vector tables, uint32_t index);

// Finds `key` in a FlexBuffer whose root is a map. Fails unless its value is an int32 or a bool.
bool kr_flexbuffer_int(kr_vector buffer, const char *key, int32_t *value);

#endif  // KR_FLATBUFFER_H_

#include "flatbuffer.h"

enum { FLEX_INT = 1, FLEX_UINT = 2, FLEX_MAP = 9, FLEX_BOOL = 26 };

// Positions are 64 bits wide, so that no sum of 32-bit offsets wraps back into the file.
static bool holds(kr_file *file, uint64_t at, uint64_t bytes, uint32_t alignment) {
  if (at > file->size || bytes > file->size - at || (uint32_t)at % alignment) file->bad = true;
  return !file->bad;
}

static uint64_t number(kr_file *file, uint64_t at, uint32_t width) {
  uint64_t value = 0;
  if (!holds(file, at, width, width)) return 0;
  while (width--) value = value << 8 | file->bytes[at + width];
  return value;
}

static uint32_t follow(kr_file *file, uint32_t at) {
  const uint64_t target = at + number(file, at, 4);
  return holds(file, target, 4, 4) ? (uint32_t)target : 0;
}

// The position of a field's value, or 0 if it is absent.
static uint32_t locate(kr_file *file, kr_table table, int field) {
  if (!table) return 0;
  const uint64_t vtable = (uint64_t)((int64_t)table - (int32_t)number(file, table, 4));
  const uint32_t slot = 4 + 2 * (uint32_t)field;
  if (slot + 2 > number(file, vtable, 2)) return 0;
  const uint32_t offset = (uint32_t)number(file, vtable + slot, 2);
  return offset ? table + offset : 0;
}

kr_table kr_root_table(kr_file *file) { return follow(file, 0); }

uint32_t kr_scalar_field(kr_file *file, kr_table table, int field, uint32_t width,
                         uint32_t fallback) {
  const uint32_t at = locate(file, table, field);
  return at ? (uint32_t)number(file, at, width) : fallback;
}

kr_table kr_table_field(kr_file *file, kr_table table, int field) {
  const uint32_t at = locate(file, table, field);
  return at ? follow(file, at) : 0;
}

kr_vector kr_vector_field(kr_file *file, kr_table table, int field, uint32_t element_size) {
  const uint32_t at = kr_table_field(file, table, field);
  const uint64_t count = at ? number(file, at, 4) : 0;
  if (!count || !holds(file, at + 4, count * element_size, 4)) return (kr_vector){NULL, 0};
  return (kr_vector){file->bytes + at + 4, (uint32_t)count};
}

kr_table kr_table_at(kr_file *file, kr_vector tables, uint32_t index) {
  if (index >= tables.count) {
    file->bad = true;
    return 0;
  }
  return follow(file, (uint32_t)((const uint8_t *)tables.data - file->bytes) + 4 * index);
}

static bool is_width(uint64_t width) {
  return width == 1 || width == 2 || width == 4 || width == 8;
}

// A FlexBuffer's offsets count backwards.
static uint64_t follow_back(kr_file *file, uint64_t at, uint32_t width) {
  const uint64_t offset = number(file, at, width);
  if (offset > at) file->bad = true;
  return at - offset;
}

static bool is_key(kr_file *file, uint64_t at, const char *key) {
  for (; number(file, at, 1) == (uint8_t)*key; at++, key++) {
    if (!*key) return !file->bad;
  }
  return false;
}

bool kr_flexbuffer_int(kr_vector buffer, const char *key, int32_t *value) {
  // The buffer ends with the root's value, its packed type, and the width of that value.
  kr_file file = {buffer.data, buffer.count, false};
  const uint64_t size = buffer.count, root_width = number(&file, size - 1, 1);
  const uint64_t root_type = number(&file, size - 2, 1);
  if (!is_width(root_width) || root_type >> 2 != FLEX_MAP) return false;
  const uint32_t width = 1u << (root_type & 3);

  // Before a map's values stand the offset of its keys, their width, and its length.
  const uint64_t values = follow_back(&file, size - 2 - root_width, (uint32_t)root_width);
  const uint64_t keys = follow_back(&file, values - 3 * width, width);
  const uint64_t key_width = number(&file, values - 2 * width, width);
  const uint64_t count = number(&file, values - width, width);
  if (!is_width(key_width) || count > size) return false;

  for (uint64_t i = 0; i < count && !file.bad; i++) {
    if (!is_key(&file, follow_back(&file, keys + i * key_width, (uint32_t)key_width), key))
      continue;
    const uint64_t type = number(&file, values + count * width + i, 1) >> 2;
    uint64_t found = number(&file, values + i * width, width);
    const uint64_t sign = UINT64_C(1) << (8 * width - 1);
    const bool negative = type == FLEX_INT && (found & sign);
    if (negative) found = (found ^ sign) - sign;
    *value = (int32_t)found;
    const bool fits = negative ? (int64_t)found >= INT32_MIN : found <= INT32_MAX;
    return !file.bad && fits && (type == FLEX_INT || type == FLEX_UINT || type == FLEX_BOOL);
  }
  return false;
}

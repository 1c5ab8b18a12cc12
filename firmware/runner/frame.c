#include "frame.h"

#include "kr_libc.h"

// A CRC is linear, so a byte's table entry is the XOR of its bits' entries.
#define BIT(i, bit, entry) (((i) >> (bit) & 1) ? UINT32_C(entry) : 0)
#define ENTRY(i)                                                                                   \
  (BIT(i, 0, 0x77073096) ^ BIT(i, 1, 0xEE0E612C) ^ BIT(i, 2, 0x076DC419) ^ BIT(i, 3, 0x0EDB8832) ^ \
   BIT(i, 4, 0x1DB71064) ^ BIT(i, 5, 0x3B6E20C8) ^ BIT(i, 6, 0x76DC4190) ^ BIT(i, 7, 0xEDB88320))
#define FOUR(i) ENTRY(i), ENTRY(i + 1), ENTRY(i + 2), ENTRY(i + 3)
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define SIXTY_FOUR(i) SIXTEEN(i), SIXTEEN(i + 16), SIXTEEN(i + 32), SIXTEEN(i + 48)

// The CRC of any payload followed by its own CRC.
#define CRC_RESIDUE UINT32_C(0x2144DF1C)
#define LONGEST_BLOCK 255

uint32_t kr_crc32(const uint8_t *bytes, size_t count) {
  static const uint32_t table[] = {SIXTY_FOUR(0), SIXTY_FOUR(64), SIXTY_FOUR(128), SIXTY_FOUR(192)};
  uint32_t crc = UINT32_MAX;
  while (count--) crc = table[(crc ^ *bytes++) & 255] ^ crc >> 8;
  return ~crc;
}

size_t kr_frame_decode(uint8_t *bytes, size_t count) {
  size_t size = 0;
  for (size_t at = 0; at < count;) {
    const size_t block = bytes[at];
    if (block == 0 || block > count - at) return 0;
    const size_t end = at + block;
    while (++at < end) bytes[size++] = bytes[at];
    if (block != LONGEST_BLOCK && at < count) bytes[size++] = 0;
  }
  return size > 4 && kr_crc32(bytes, size) == CRC_RESIDUE ? size - 4 : 0;
}

size_t kr_frame_encode(uint8_t *buffer, uint8_t *payload, size_t size) {
  uint32_t crc = kr_crc32(payload, size);
  for (int i = 0; i < 4; i++, crc >>= 8) payload[size++] = (uint8_t)crc;

  buffer[0] = 0;
  uint8_t *block = buffer + 1, *to = buffer + 2;
  for (size_t i = 0; i < size; i++) {
    const uint8_t byte = payload[i];
    if (byte) *to++ = byte;
    if (!byte || to - block == LONGEST_BLOCK) {
      *block = (uint8_t)(to - block);
      block = to++;
    }
  }
  *block = (uint8_t)(to - block);
  *to++ = 0;
  return (size_t)(to - buffer);
}

uint8_t *kr_take_bytes(kr_cursor *cursor, size_t count) {
  if (count > (size_t)(cursor->end - cursor->at)) {
    cursor->overrun = true;
    return NULL;
  }
  cursor->at += count;
  return cursor->at - count;
}

uint32_t kr_take_number(kr_cursor *cursor) {
  uint32_t value = 0;
  for (int shift = 0; shift < 7 * KR_NUMBER_BYTES; shift += 7) {
    const uint8_t *byte = kr_take_bytes(cursor, 1);
    if (!byte) break;
    value |= (uint32_t)(*byte & 127) << shift;
    if (*byte < 128) return value;
  }
  cursor->overrun = true;
  return 0;
}

void kr_put_bytes(kr_cursor *cursor, const void *bytes, size_t count) {
  const size_t room = (size_t)(cursor->end - cursor->at);
  if (count > room) {
    cursor->overrun = true;
    count = room;
  }
  if (count) memcpy(cursor->at, bytes, count);
  cursor->at += count;
}

void kr_put_number(kr_cursor *cursor, uint32_t value) {
  do {
    const uint8_t byte = (uint8_t)(value > 127 ? value | 128 : value);
    kr_put_bytes(cursor, &byte, 1);
  } while (value >>= 7);
}

void kr_unpack(kr_cursor *from, kr_cursor *to) {
  const uint32_t groups = kr_take_number(from);
  const uint8_t *masks = kr_take_bytes(from, groups);
  for (size_t i = 0; masks && i / 8 < groups; i++) {
    const bool present = masks[i / 8] >> i % 8 & 1;
    if (present && from->at == from->end) from->overrun = true;
    if (to->at == to->end) to->overrun = true;
    if (from->overrun || to->overrun) return;
    *to->at++ = present ? *from->at++ : 0;
  }
  if (!from->overrun) kr_put_bytes(to, from->at, (size_t)(from->end - from->at));
  from->at = from->end;
}

// Frames: a zero, then COBS of a payload and its CRC-32, then a zero. See docs/protocol.md.
#ifndef KR_FRAME_H_
#define KR_FRAME_H_

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Bytes of a buffer that must lie before a payload, and after it, for kr_frame_encode.
#define KR_FRAME_HEAD(payload_size) (3 + ((payload_size) + 4) / 254)
#define KR_FRAME_TAIL 5

// The CRC-32 of zlib and Ethernet.
uint32_t kr_crc32(const uint8_t *bytes, size_t count);

// Turns the bytes between two zeros into their payload, in place. Returns 0 if they are no frame.
size_t kr_frame_decode(uint8_t *bytes, size_t count);

// Turns the payload into a frame that starts at `buffer`, and returns the frame's size.
size_t kr_frame_encode(uint8_t *buffer, uint8_t *payload, size_t size);

// A position in a run of LEB128 numbers and bytes. Going past `end` sets `overrun` instead.
typedef struct {
  uint8_t *at, *end;
  bool overrun;
} kr_cursor;

#define KR_NUMBER_BYTES 5

uint32_t kr_take_number(kr_cursor *cursor);
uint8_t *kr_take_bytes(kr_cursor *cursor, size_t count);
// Takes all that is left, as packed data, and puts what it stands for.
void kr_unpack(kr_cursor *from, kr_cursor *to);
void kr_put_number(kr_cursor *cursor, uint32_t value);
// Puts as many as fit.
void kr_put_bytes(kr_cursor *cursor, const void *bytes, size_t count);

#endif  // KR_FRAME_H_

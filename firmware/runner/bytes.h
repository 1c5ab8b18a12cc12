// Loops over many bytes, which would otherwise take longer than the kernel on a large case. A small
// C library's own go byte by byte. They are in a header so that ports need list no further source.
#ifndef KR_BYTES_H_
#define KR_BYTES_H_

#include <stddef.h>
#include <stdint.h>

// The widest unit that the core loads from any address with its first byte lowest.
#if defined(__GNUC__) && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ && \
    (defined(__ARM_FEATURE_UNALIGNED) || defined(__x86_64__))
typedef uint32_t __attribute__((may_alias, aligned(1))) kr_word;
#else
typedef uint8_t kr_word;
#endif

#define KR_WORD(bytes, i) (((const kr_word *)(const void *)(bytes))[i])
#define KR_EACH_BYTE(value) ((kr_word)((value) * UINT32_C(0x01010101)))

// A loop takes a stride of eight words for each branch.
#define KR_STRIDE (8 * sizeof(kr_word))
#define KR_EIGHT(STEP) STEP(0) STEP(1) STEP(2) STEP(3) STEP(4) STEP(5) STEP(6) STEP(7)

// Copies forwards, so `to` may overlap `from` if it lies below it.
static inline void kr_copy_bytes(uint8_t *to, const uint8_t *from, size_t count) {
#define COPY(i) ((volatile kr_word *)(void *)to)[i] = KR_WORD(from, i);
  for (; count >= KR_STRIDE; count -= KR_STRIDE, to += KR_STRIDE, from += KR_STRIDE) {
    KR_EIGHT(COPY)
  }
  for (size_t i = 0; i < count / sizeof(kr_word); i++) COPY(i)
  for (size_t i = count - count % sizeof(kr_word); i < count; i++) to[i] = from[i];
#undef COPY
}

static inline void kr_fill_bytes(uint8_t *to, uint8_t value, size_t count) {
  const kr_word word = KR_EACH_BYTE(value);
#define FILL(i) words[2 * i] = word, words[2 * i + 1] = word;
  for (; count >= 2 * KR_STRIDE; count -= 2 * KR_STRIDE, to += 2 * KR_STRIDE) {
    volatile kr_word *words = (volatile kr_word *)(void *)to;
    KR_EIGHT(FILL)
  }
  while (count--) *to++ = value;
#undef FILL
}

// The number of bytes at the start that are the same in both.
static inline size_t kr_count_matching(const uint8_t *a, const uint8_t *b, size_t count) {
  size_t at = 0;
#define DIFFERENCE(i) | (KR_WORD(a + at, i) ^ KR_WORD(b + at, i))
  for (; count - at >= KR_STRIDE; at += KR_STRIDE) {
    // Through a volatile, or the compiler branches on each word after all.
    const volatile kr_word differs = 0 KR_EIGHT(DIFFERENCE);
    if (differs) break;
  }
  while (at < count && a[at] == b[at]) at++;
  return at;
#undef DIFFERENCE
}

// The number of bytes before the first zero. Taking 1 from each byte sets a top bit that was clear
// only in a word that has a zero byte.
static inline size_t kr_count_nonzero(const uint8_t *bytes, size_t count) {
  size_t at = 0;
#define BORROWS(i) | ((KR_WORD(bytes + at, i) - KR_EACH_BYTE(1)) & ~KR_WORD(bytes + at, i))
  for (; count - at >= KR_STRIDE && bytes[at]; at += KR_STRIDE) {
    if ((0 KR_EIGHT(BORROWS)) & KR_EACH_BYTE(0x80)) break;
  }
  while (count - at >= sizeof(kr_word) && !((0 BORROWS(0)) & KR_EACH_BYTE(0x80))) {
    at += sizeof(kr_word);
  }
  while (at < count && bytes[at]) at++;
  return at;
#undef BORROWS
}

// Each step can be undone, so a change within one word always shows.
#define KR_HASH_STEP(hash, value) ((((hash) << 15 | (hash) >> 17) ^ (value)) * UINT32_C(0x9E3779B1))

// Quicker than a CRC, for telling whether memory has changed.
static inline uint32_t kr_hash_bytes(const uint8_t *bytes, size_t count) {
  uint32_t hash = 0;
#define ADD(value) hash = KR_HASH_STEP(hash, value);
#define ADD_WORD(i) ADD(KR_WORD(bytes, i))
  for (; count >= KR_STRIDE; count -= KR_STRIDE, bytes += KR_STRIDE) {
    KR_EIGHT(ADD_WORD)
  }
  while (count--) ADD(*bytes++)
  return hash;
#undef ADD_WORD
#undef ADD
}

#endif  // KR_BYTES_H_

// Gives runner/frame.c buffers of just the size that it may touch, for the sanitizers to watch.
// In: a letter, then two 32-bit numbers (count and room), then `count` bytes. Out: a 32-bit size,
// all ones for a refusal, then that many bytes.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "frame.h"

static void answer(const uint8_t *bytes, uint32_t size, bool refused) {
  fwrite(refused ? &(uint32_t){UINT32_MAX} : &size, 4, 1, stdout);
  if (!refused) fwrite(bytes, 1, size, stdout);
}

int main(void) {
  uint32_t sizes[2];
  for (int letter; (letter = getchar()) != EOF && fread(sizes, 4, 2, stdin) == 2;) {
    const uint32_t count = sizes[0], head = KR_FRAME_HEAD(count);
    const uint32_t room = letter == 'e' ? head + count + KR_FRAME_TAIL : sizes[1];
    uint8_t *in = malloc(count), *out = malloc(room);
    if (fread(in, 1, count, stdin) != count) return 1;
    if (letter == 'd') {
      const size_t size = kr_frame_decode(in, count);
      answer(in, (uint32_t)size, size < 2);
    } else if (letter == 'e') {
      memcpy(out + head, in, count);
      answer(out, (uint32_t)kr_frame_encode(out, out + head, count), false);
    } else {
      kr_cursor from = {in, in + count, false}, to = {out, out + room, false};
      kr_unpack(&from, &to);
      answer(out, (uint32_t)(to.at - out), from.overrun || to.overrun);
    }
    free(in);
    free(out);
  }
  return 0;
}

// Which instruction last wrote each byte of a node's outputs, in a job whose tag is odd.
//
// When a node ends, each of its outputs gets a line that goes through it from its first byte:
//   wrote STEP INDEX BYTES PC BYTES PC ...
// PC is 0 for bytes that were not written. For a helper such as memcpy, it lies in the call.
#ifndef KR_STORES_H_
#define KR_STORES_H_

#include "instrument.h"

static inline bool kr_stores_are_wanted(void) { return instrument.tag & 1; }
void kr_stores_add(uint32_t pc, kr_span written);
void kr_stores_report(uint32_t step, uint32_t index, kr_span output);
void kr_stores_forget(void);

#endif  // KR_STORES_H_

// Finds the spans around an address quickly. A kernel may keep a buffer for each of 65,536
// channels.
#ifndef KR_SPAN_INDEX_H_
#define KR_SPAN_INDEX_H_

#include "instrument.h"

void kr_index_clear(void);
// Spans may overlap. It is quickest to add them from the highest down, as an arena hands them out.
void kr_index_add(kr_span span, uint32_t number);
// The number of the span that starts last at or below the address, or else UINT32_MAX.
uint32_t kr_index_last_before(uint32_t address);
// The part of `room` around the address in which no span lies. It need not hold the address.
kr_span kr_index_gap(kr_span room, uint32_t address);

#endif  // KR_SPAN_INDEX_H_

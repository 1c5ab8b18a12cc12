// How often each block ran during a job's invokes, and under which chain of calls.
//
// Like the runner's own counter, it takes only the counted pass. When that ends, it writes
//   call ID PARENT FUNCTION SITE IS_DISPATCHED TIMES     block CALL FROM START BYTES TIMES
// Ids count from 1 in the order in which the calls were first made, and an invoke's PARENT is 0.
// SITE and FROM are the end of the block that the caller, or this call, ran last.
#ifndef KR_CALLS_H_
#define KR_CALLS_H_

#include "instrument.h"

// Counting begins at each entry to the function at `invoke`, and ends when that returns.
void kr_calls_start(kr_span code, uint32_t invoke);
void kr_calls_mark_function(kr_span function);
// The function that calls each layer in turn. Its calls are kept apart, even those of one kernel.
void kr_calls_mark_dispatcher(uint32_t function);
// Reports the pass before, if that was counted.
void kr_calls_begin_pass(bool is_counted);
void kr_calls_on_block(uint32_t start, uint32_t bytes);

#endif  // KR_CALLS_H_

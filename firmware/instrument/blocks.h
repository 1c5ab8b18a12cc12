// Which blocks of code have run, and which way each one's last instruction went.
//
// With coverage, each of these lines is written once, the first time that it holds during a job:
//   ran START BYTES    fell END 0    jumped END 0
#ifndef KR_BLOCKS_H_
#define KR_BLOCKS_H_

#include "instrument.h"

void kr_blocks_start(kr_span code);
// A helper is a function such as memcpy, whose accesses are its caller's doing.
void kr_blocks_mark_helper(kr_span helper);
// Nothing that an unwatched function does counts. Those are the ones that interrupt a kernel or set
// that up, and the runner's longest loops, which would only be slowed.
void kr_blocks_mark_unwatched(kr_span function);
bool kr_blocks_is_unwatched(uint32_t pc);
// The block that runs next does not follow from the last.
void kr_blocks_break_chain(void);
// Writes `footprint HEX`, with the start and the size of each block that is new to this job.
void kr_blocks_report_footprint(void);
// Whether kr_on_block must hear of each block. Otherwise kr_on_caller is enough.
static inline bool kr_blocks_all_matter(void) {
  return instrument.coverage | instrument.footprints | instrument.calls;
}
void kr_on_block(uint32_t start, uint32_t bytes);
// For a block that is no helper's.
void kr_on_caller(uint32_t end);
bool kr_blocks_is_helper(uint32_t pc);
// If `pc` is in a helper, an address within the instruction that called it. Otherwise 0.
uint32_t kr_blocks_caller(uint32_t pc);

#endif  // KR_BLOCKS_H_

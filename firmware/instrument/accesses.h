// Whether each access of a kernel lies in memory that is the kernel's.
//
// For each place in the code and each buffer, the first bad access of a pass is written as
//   access PC CALLER IS_WRITE ROLE INDEX SIDE DISTANCE STAGE STEP
// with the word `again` in a job's second pass. It is repeated if the distance grows. SIDE is a
// kr_side. DISTANCE counts from 1 to the furthest byte outside the buffer, and from 0 to the first
// one inside it. For an unaligned access it is the alignment that is needed.
#ifndef KR_ACCESSES_H_
#define KR_ACCESSES_H_

#include "../runner/mailbox.h"
#include "instrument.h"

// The firmware's own code, constants, variables and stack.
void kr_accesses_allow_always(kr_span span);
// The rest holds until the next pass.
void kr_accesses_begin_pass(bool is_second);
void kr_accesses_allow(kr_span records);
void kr_accesses_add_buffer(uint32_t role, uint32_t index, kr_span span);
// The node that runs next may touch the buffer that starts at `address`.
void kr_accesses_use(uint32_t address, bool is_output);
void kr_accesses_end_node(void);
void kr_accesses_set_stage(kr_stage stage, uint32_t step);
// Reports the access if it is wrong. Otherwise it returns a span around it, which may be empty, in
// which the instruction can do the same without harm until the runner's next message.
kr_span kr_accesses_judge(uint32_t pc, uint32_t address, uint32_t bytes, bool is_write);
// `code` is the instruction. Call it if the address is no multiple of the size.
void kr_accesses_check_alignment(uint32_t pc, uint32_t code, uint32_t address, uint32_t bytes,
                                 bool is_write);
// Reports an access that was found wrong in some other way.
void kr_accesses_note(uint32_t pc, bool is_write, uint32_t role, uint32_t index, kr_side side,
                      uint32_t distance);
// The core does not say whether it was a write, so IS_WRITE is then 2.
void kr_accesses_trapped(uint32_t pc, uint32_t address);

// Most instructions stay in one buffer, so this is all that most accesses cost.
static inline void kr_accesses_check(uint32_t pc, uint32_t address, uint32_t bytes, bool is_write) {
  static struct {
    uint64_t key;
    kr_span span;
  } harmless[4096];
  const uint64_t key = instrument.messages << 32 | pc | is_write;
  __typeof__(*harmless) *last = &harmless[pc / 2 % (sizeof harmless / sizeof *harmless)];
  if (last->key == key && kr_holds(last->span, address, bytes)) return;
  last->key = key, last->span = kr_accesses_judge(pc, address, bytes, is_write);
}

#endif  // KR_ACCESSES_H_

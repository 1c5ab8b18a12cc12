// Runs one case under two fills. docs/protocol.md gives the layout of a job and of its report.
#ifndef KR_JOB_H_
#define KR_JOB_H_

#include "kr_port.h"
#include "watch.h"

enum {
  KR_JOB_GUARDED = 1,
  KR_JOB_REGISTERS = 2,
  KR_JOB_ACCESSES = 4,
  KR_JOB_DEBUGGED = 8,
  // The second pass leaves registers and accesses alone, and is the one that is counted.
  KR_JOB_WATCH_ONCE = 256,
};
// The flags also hold two numbers. Each is 0 if it is not wanted.
#define KR_JOB_ALIGNMENT(flags) ((flags) >> 4 & -((flags) >> 4) & 15)
#define KR_JOB_TAG(flags) ((flags) >> 12)

typedef struct {
  uint32_t size, crc, model_size, steps, report_capacity, arena_size, flags, fills[2];
} kr_job;

enum {
  KR_FILLS_DIFFER = 1,
  KR_REPORT_TRUNCATED = 2,
  KR_GUARDS_INCOMPLETE = 4,
  KR_STACK_WATCHED = 8,
  KR_REGISTERS_CHECKED = 16,
  KR_ACCESSES_WATCHED = 32,
  KR_MISALIGNED = 64,
};

typedef struct {
  uint32_t report_size, flags, arena_used, stack_used;
  uint64_t count;
  kr_finding finding;
} kr_summary;

typedef enum { KR_IDLE, KR_LOADING, KR_RESETTING, KR_INVOKING } kr_phase;

// Where the run is, for a fault report.
typedef struct {
  uint32_t phase, step, pass;
} kr_progress;

extern kr_progress kr_job_progress;

static inline size_t kr_align16(size_t size) { return (size + 15) & ~(size_t)15; }

// `memory` holds the job, then room for the report, then the arena, each aligned to 16 bytes.
void kr_job_run(const kr_port *port, const kr_job *job, uint8_t *memory, kr_summary *summary);

#endif  // KR_JOB_H_

// How the runner tells an emulator's instrument what lies where. See firmware/instrument.
//
// An instrument sees the address of each access and never its data. So a message is a series of
// reads from kr_mailbox: eight for each number, one for each of its hexadecimal digits from the
// highest, and then one that names the message. Without an instrument these reads do nothing.
#ifndef KR_MAILBOX_H_
#define KR_MAILBOX_H_

#define KR_DIGITS 16

typedef enum {
  KR_TELL_PASS = KR_DIGITS,  // whether it is counted; the job's tag, or 0 when the job has ended
  KR_TELL_BUFFER,            // role, index, address, bytes
  KR_TELL_RECORDS,           // address, bytes
  KR_TELL_USE,               // address, whether it is an output
  KR_TELL_STAGE,             // a kr_stage, step
  KR_TELL_NODE_ENDED,
  KR_TELL_FAULT,  // pc, address: an access that trapped, which an instrument is not shown
  KR_MAILBOX_BYTES
} kr_message;

typedef enum { KR_OUTSIDE_KERNEL, KR_IN_PREPARE, KR_IN_EVAL } kr_stage;

// A role beside those of kr_role: kernels may read all of the model, and write none of it.
#define KR_ROLE_MODEL 15

#endif  // KR_MAILBOX_H_

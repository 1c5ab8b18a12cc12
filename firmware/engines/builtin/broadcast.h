// Two int8 inputs that broadcast to one output.
#ifndef KR_BROADCAST_H_
#define KR_BROADCAST_H_

#include "kr_kernel.h"

#ifdef __cplusplus
extern "C" {
#endif

// In prepare: checks the node's shapes and quantisation.
// An output with no dims is first given its inputs'.
bool kr_prepare_broadcast(kr_node *node);
// The value of `input` that goes into element `i` of `output`, less its zero point.
int32_t kr_broadcast_steps(const kr_tensor *input, const kr_tensor *output, int32_t i);

#ifdef __cplusplus
}
#endif
#endif  // KR_BROADCAST_H_

// The operators that kr_tflm_operators.inc lists.
#ifndef KR_TFLM_RESOLVER_H_
#define KR_TFLM_RESOLVER_H_

#include "kr_tflm.h"

namespace kernelrig {
const tflite::MicroOpResolver &Resolver();
}

#endif  // KR_TFLM_RESOLVER_H_

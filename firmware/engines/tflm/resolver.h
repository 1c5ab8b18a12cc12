// The operators that kr_tflm_operators.inc lists.
#ifndef KR_TFLM_RESOLVER_H_
#define KR_TFLM_RESOLVER_H_

#include "kr_tflm.h"

namespace kernelrig {

constexpr size_t kOperatorCount = 0
#define KR_OPERATOR(name, call) +1
#include "kr_tflm_operators.inc"
#undef KR_OPERATOR
    ;

const tflite::MicroOpResolver &Resolver();

}  // namespace kernelrig

#endif  // KR_TFLM_RESOLVER_H_

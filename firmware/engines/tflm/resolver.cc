#include "resolver.h"

#include "kr_engine.h"

namespace {

const char *const kNames[] = {
#define KR_OPERATOR(name, call) name,
#include "kr_tflm_operators.inc"
#undef KR_OPERATOR
};
constexpr size_t kCount = kernelrig::kOperatorCount;

tflite::MicroMutableOpResolver<kCount> resolver;

}  // namespace

const tflite::MicroOpResolver &kernelrig::Resolver() {
  static bool filled = false;
  if (!filled) {
#define KR_OPERATOR(name, call) resolver.call;
#include "kr_tflm_operators.inc"
#undef KR_OPERATOR
  }
  filled = true;
  return resolver;
}

bool kr_engine_operator(size_t index, kr_operator *op) {
  // Now, at the greeting, so that registering every operator is no part of any case's coverage.
  kernelrig::Resolver();
  if (index < kCount) *op = {kNames[index], KR_ANY_TYPE, false};
  return index < kCount;
}

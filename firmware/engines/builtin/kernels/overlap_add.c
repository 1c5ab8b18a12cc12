#include "kr_kernel.h"

typedef struct {
  int32_t type, step;
  int32_t channels, frames, size;
  size_t element;
  uint8_t *pending;  // one frame for each channel
} overlap_add;

static bool init(kr_node *node) {
  overlap_add *op = node->state = kr_persistent(sizeof *op);
  if (!op) return false;
  KR_ENSURE(kr_custom_option(node, "T", &op->type));
  KR_ENSURE(kr_custom_option(node, "frame_step", &op->step));
  return true;
}

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 1, 1));
  overlap_add *op = node->state;
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE((int32_t)input->type == op->type && output->type == input->type);
  KR_ENSURE(input->count > 0 && input->rank >= 2 && output->rank == input->rank - 1);
  op->frames = input->dims[input->rank - 2];
  op->size = input->dims[input->rank - 1];
  KR_ENSURE(op->step >= 1 && op->step <= op->size);
  for (int32_t axis = 0; axis < output->rank - 1; axis++) {
    KR_ENSURE(output->dims[axis] == input->dims[axis]);
  }
  KR_ENSURE(output->dims[output->rank - 1] == op->frames * op->step);
  op->channels = input->count / (op->frames * op->size);
  op->element = input->bytes / (size_t)input->count;
  return (op->pending = kr_persistent(input->bytes / (size_t)op->frames)) != NULL;
}

static void reset(kr_node *node) {
  const overlap_add *op = node->state;
  memset(op->pending, 0, (size_t)(op->channels * op->size) * op->element);
}

static void add_int16(int16_t *pending, const int16_t *frame, int32_t size) {
  for (int32_t i = 0; i < size; i++) {
    const int32_t sum = pending[i] + frame[i];
    pending[i] = (int16_t)(sum > INT16_MAX ? INT16_MAX : sum < INT16_MIN ? INT16_MIN : sum);
  }
}

static void add_float(float *pending, const float *frame, int32_t size) {
  // Clang would use Helium, which flushes subnormals to zero.
#ifdef __clang__
#pragma clang loop vectorize(disable)
#endif
  for (int32_t i = 0; i < size; i++) pending[i] += frame[i];
}

static bool eval(kr_node *node) {
  const overlap_add *op = node->state;
  const size_t frame_bytes = (size_t)op->size * op->element, step = (size_t)op->step * op->element;
  const uint8_t *frame = node->inputs[0]->data;
  uint8_t *output = node->outputs[0]->data, *pending = op->pending;
  for (int32_t channel = 0; channel < op->channels; channel++, pending += frame_bytes) {
    for (int32_t i = 0; i < op->frames; i++, frame += frame_bytes, output += step) {
      if (op->type == KR_INT16) {
        add_int16((int16_t *)pending, (const int16_t *)frame, op->size);
      } else {
        add_float((float *)pending, (const float *)frame, op->size);
      }
      memcpy(output, pending, step);
      for (size_t at = step; at < frame_bytes; at++) pending[at - step] = pending[at];
      memset(pending + frame_bytes - step, 0, step);
    }
  }
  return true;
}

KR_CUSTOM_KERNEL(SignalOverlapAdd) = {
    .types = KR_TYPE_BIT(KR_INT16) | KR_TYPE_BIT(KR_FLOAT32),
    .init = init,
    .prepare = prepare,
    .eval = eval,
    .reset = reset,
};

// SPACE_TO_BATCH_ND and BATCH_TO_SPACE_ND: one mapping between a space tensor, with margins that
// are padded or cropped, and a batched tensor. A rank-3 tensor has a width of 1.
#include "kr_kernel.h"

#define TYPES (KR_TYPE_BIT(KR_FLOAT32) | KR_TYPE_BIT(KR_INT8) | KR_TYPE_BIT(KR_INT32))

// Runs in prepare on constant operands, and in eval on any.
static bool check_geometry(const kr_node *node, const kr_tensor *space, const kr_tensor *batched) {
  const int32_t *block = node->inputs[1]->data, *margins = node->inputs[2]->data;
  int64_t batches = space->dims[0];
  for (int32_t i = 0; i < space->rank - 2; i++) {
    const int64_t before = margins[2 * i], after = margins[2 * i + 1];
    KR_ENSURE(block[i] >= 1 && before >= 0 && after >= 0);
    KR_ENSURE(before + space->dims[i + 1] + after == (int64_t)batched->dims[i + 1] * block[i]);
    batches *= block[i];
    KR_ENSURE(batches <= batched->dims[0]);
  }
  KR_ENSURE(batches == batched->dims[0]);
  return true;
}

static bool prepare(const kr_node *node, bool to_batch) {
  KR_ENSURE(kr_takes(node, 3, 3));
  const kr_tensor *input = node->inputs[0], *block = node->inputs[1], *margins = node->inputs[2];
  const kr_tensor *output = node->outputs[0];
  const int32_t rank = input->rank;
  KR_ENSURE((rank == 3 || rank == 4) && output->rank == rank && output->type == input->type);
  KR_ENSURE(input->count > 0 && output->dims[rank - 1] == input->dims[rank - 1]);
  KR_ENSURE(block->type == KR_INT32 && block->rank == 1 && block->count == rank - 2);
  KR_ENSURE(margins->type == KR_INT32 && margins->rank == 2);
  KR_ENSURE(margins->dims[0] == rank - 2 && margins->dims[1] == 2);
  if (!block->constant || !margins->constant) return true;
  return check_geometry(node, to_batch ? input : output, to_batch ? output : input);
}

static bool eval(const kr_node *node, bool to_batch) {
  const kr_tensor *space = to_batch ? node->inputs[0] : node->outputs[0];
  const kr_tensor *batched = to_batch ? node->outputs[0] : node->inputs[0];
  if (!check_geometry(node, space, batched)) return false;
  const int32_t *block = node->inputs[1]->data, *margins = node->inputs[2]->data;
  const bool wide = space->rank == 4;
  const int32_t batches = space->dims[0], height = space->dims[1],
                width = wide ? space->dims[2] : 1;
  const int32_t block_w = wide ? block[1] : 1, left = wide ? margins[2] : 0;
  const int32_t rows = batched->dims[1], columns = wide ? batched->dims[2] : 1;
  const size_t pixel = batched->bytes / (size_t)(batched->dims[0] * rows * columns);
  const int pad = batched->type == KR_INT8 ? batched->zero_point : 0;

  uint8_t *in_batched = batched->data;
  for (int32_t b = 0; b < batched->dims[0]; b++) {
    const int32_t position = b / batches;
    for (int32_t row = 0; row < rows; row++) {
      for (int32_t column = 0; column < columns; column++, in_batched += pixel) {
        const int64_t y = (int64_t)row * block[0] + position / block_w - margins[0];
        const int64_t x = (int64_t)column * block_w + position % block_w - left;
        if (y < 0 || y >= height || x < 0 || x >= width) {
          if (to_batch) memset(in_batched, pad, pixel);
          continue;
        }
        uint8_t *in_space =
            (uint8_t *)space->data + (size_t)((b % batches * height + y) * width + x) * pixel;
        memcpy(to_batch ? in_batched : in_space, to_batch ? in_space : in_batched, pixel);
      }
    }
  }
  return true;
}

static bool prepare_to_batch(kr_node *node) { return prepare(node, true); }
static bool prepare_to_space(kr_node *node) { return prepare(node, false); }
static bool eval_to_batch(kr_node *node) { return eval(node, true); }
static bool eval_to_space(kr_node *node) { return eval(node, false); }

KR_KERNEL(SPACE_TO_BATCH_ND) = {.types = TYPES, .prepare = prepare_to_batch, .eval = eval_to_batch};
KR_KERNEL(BATCH_TO_SPACE_ND) = {.types = TYPES, .prepare = prepare_to_space, .eval = eval_to_space};

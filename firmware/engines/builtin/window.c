#include "window.h"

enum { OPTION_PADDING, OPTION_STRIDE_W, OPTION_STRIDE_H };
enum { SAME, VALID };

static bool prepare_axis(kr_axis *axis, int32_t size, int32_t stride, int32_t padding) {
  KR_ENSURE(axis->kernel > 0 && axis->dilation > 0 && stride > 0);
  const int64_t span = (int64_t)(axis->kernel - 1) * axis->dilation + 1;
  KR_ENSURE(span + size <= INT32_MAX);
  KR_ENSURE(padding == SAME || (padding == VALID && span <= size));
  axis->size = size;
  axis->stride = stride;
  axis->positions = (size - (padding == SAME ? 1 : (int32_t)span)) / stride + 1;
  const int32_t overhang = (axis->positions - 1) * stride + (int32_t)span - size;
  axis->padding = overhang > 0 ? overhang / 2 : 0;
  return true;
}

bool kr_window_prepare(const kr_node *node, kr_window *window) {
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  KR_ENSURE(input->rank == 4 && output->rank == 4 && input->count > 0);
  const int32_t padding = kr_option_byte(node, OPTION_PADDING, SAME);
  const int32_t stride_h = kr_option_int(node, OPTION_STRIDE_H, 0);
  const int32_t stride_w = kr_option_int(node, OPTION_STRIDE_W, 0);
  if (!prepare_axis(&window->rows, input->dims[KR_HEIGHT], stride_h, padding)) return false;
  if (!prepare_axis(&window->columns, input->dims[KR_WIDTH], stride_w, padding)) return false;
  KR_ENSURE(output->dims[KR_BATCH] == input->dims[KR_BATCH]);
  KR_ENSURE(output->dims[KR_HEIGHT] == window->rows.positions);
  KR_ENSURE(output->dims[KR_WIDTH] == window->columns.positions);
  return true;
}

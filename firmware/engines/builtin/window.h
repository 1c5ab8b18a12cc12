// The geometry of a window that slides over the rows and columns of an NHWC image.
#ifndef KR_WINDOW_H_
#define KR_WINDOW_H_

#include "kr_kernel.h"

enum { KR_BATCH, KR_HEIGHT, KR_WIDTH, KR_CHANNELS };

typedef struct {
  int32_t kernel, dilation;  // for the caller to set
  int32_t size, stride, padding, positions;
} kr_axis;

typedef struct {
  kr_axis rows, columns;
} kr_window;

// Completes `window` from the node's first input and its options, whose first three fields are
// padding, stride_w and stride_h. False unless the output has the batch and size that they give.
bool kr_window_prepare(const kr_node *node, kr_window *window);

// The index in the image of a kernel element at a position, or -1 if it is in the padding.
static inline int32_t kr_tap(const kr_axis *axis, int32_t position, int32_t element) {
  const int32_t index = position * axis->stride + element * axis->dilation - axis->padding;
  return index >= 0 && index < axis->size ? index : -1;
}

#endif  // KR_WINDOW_H_

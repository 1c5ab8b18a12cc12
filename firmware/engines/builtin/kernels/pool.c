// AVERAGE_POOL_2D and MAX_POOL_2D. Padding is no part of a window.
#include "fixed.h"
#include "window.h"

enum { OPTION_FILTER_WIDTH = 3, OPTION_FILTER_HEIGHT, OPTION_ACTIVATION };

// The sum of so many int8 values fits in 32 bits, with room to round it.
#define MOST_TAPS (1 << 23)

typedef struct {
  kr_window window;
  kr_range range;
  int32_t channels;
} pool;

typedef struct {
  int32_t sum, count, greatest;
} tally;

static bool prepare(kr_node *node) {
  KR_ENSURE(kr_takes(node, 1, 1));
  pool *op = node->state = kr_persistent(sizeof *op);
  if (!op) return false;
  kr_axis *rows = &op->window.rows, *columns = &op->window.columns;
  rows->kernel = kr_option_int(node, OPTION_FILTER_HEIGHT, 0);
  columns->kernel = kr_option_int(node, OPTION_FILTER_WIDTH, 0);
  rows->dilation = columns->dilation = 1;
  if (!kr_window_prepare(node, &op->window)) return false;
  KR_ENSURE((int64_t)rows->kernel * columns->kernel <= MOST_TAPS);
  const kr_tensor *input = node->inputs[0], *output = node->outputs[0];
  op->channels = input->dims[KR_CHANNELS];
  KR_ENSURE(output->dims[KR_CHANNELS] == op->channels);
  KR_ENSURE(kr_is_quantised(input) && kr_is_quantised(output));
  // TFLite's own allowance for two scales that are meant to be one.
  const float drift = input->scale - output->scale;
  KR_ENSURE(input->zero_point == output->zero_point && drift <= 1e-6f && drift >= -1e-6f);
  op->range =
      kr_activation_range(kr_option_byte(node, OPTION_ACTIVATION, KR_NO_ACTIVATION), output);
  return true;
}

// `plane` is at one channel of an image's first pixel.
static tally survey(const pool *op, const int8_t *plane, int32_t y, int32_t x) {
  const kr_axis *rows = &op->window.rows, *columns = &op->window.columns;
  tally seen = {0, 0, INT8_MIN};
  for (int32_t i = 0; i < rows->kernel; i++) {
    const int32_t row = kr_tap(rows, y, i);
    for (int32_t j = 0; row >= 0 && j < columns->kernel; j++) {
      const int32_t column = kr_tap(columns, x, j);
      if (column < 0) continue;
      const int32_t value = plane[(row * columns->size + column) * op->channels];
      seen.sum += value;
      seen.count++;
      if (value > seen.greatest) seen.greatest = value;
    }
  }
  return seen;
}

static bool eval(const kr_node *node, int32_t (*result)(tally)) {
  const pool *op = node->state;
  const kr_tensor *input = node->inputs[0];
  const int32_t images = input->dims[KR_BATCH];
  int8_t *output = node->outputs[0]->data;
  for (int32_t i = 0; i < images; i++) {
    const int8_t *image = (const int8_t *)input->data + i * (input->count / images);
    for (int32_t y = 0; y < op->window.rows.positions; y++) {
      for (int32_t x = 0; x < op->window.columns.positions; x++) {
        for (int32_t channel = 0; channel < op->channels; channel++) {
          *output++ = kr_stored(result(survey(op, image + channel, y, x)), 0, op->range);
        }
      }
    }
  }
  return true;
}

static int32_t average(tally seen) {
  const int32_t half = seen.count / 2;
  return (seen.sum < 0 ? seen.sum - half : seen.sum + half) / seen.count;
}

static int32_t greatest(tally seen) { return seen.greatest; }

static bool eval_average(kr_node *node) { return eval(node, average); }

static bool eval_max(kr_node *node) { return eval(node, greatest); }

KR_KERNEL(AVERAGE_POOL_2D) = {
    .types = KR_TYPE_BIT(KR_INT8), .prepare = prepare, .eval = eval_average};
KR_KERNEL(MAX_POOL_2D) = {.types = KR_TYPE_BIT(KR_INT8), .prepare = prepare, .eval = eval_max};

# Faults to diagnose, as edits to builtin's kernels. They were written before the method was.
#
# They are dealt in turn into three parts. The method was developed on the first part. The other two
# measure it, and the third is never looked at to change it.
#
# An edit is [old, new], and `...` in the new text stands for the old. Where the fault lies in code
# that only failing cases run, its line has the comment "// wrong".
conv.c:
  ops: [CONV_2D, DEPTHWISE_CONV_2D]
  faults:
    later images read the first:
      - ["  const int32_t first_input =", "  if (image > 0) {\n    image = *(volatile int32_t *)&op->layer.input->rank - 4;  // wrong\n  }\n..."]
    the horizontal dilation is ignored:
      - ["kr_tap(columns, x, j);", "kr_tap(&(kr_axis){columns->kernel, 1, columns->size, columns->stride, columns->padding, 0}, x, j);"]
    channels past the last four take the sum of channel 0:
      - ["static bool eval(", "__attribute__((noinline)) static void redo_tail(const conv *op, int32_t image, int32_t y, int32_t x, int32_t end) {\n  const int32_t first = op->out_channels & ~3;\n  for (int32_t c = first; c < op->out_channels; c++) {\n    kr_linear_store(&op->layer, convolve(op, image, y, x, 0), c, end - op->out_channels + c);  // wrong\n  }\n}\n\n..."]
      - ["index++);\n        }\n", "...        if (op->out_channels > 4 && op->out_channels % 4) redo_tail(op, image, y, x, index);\n"]
    a layer without a bias is refused:
      - ["  op->tap_step = weights", "  if (!kr_optional_input(node, 2)) {\n    kr_log(\"no bias\\n\");  // wrong\n    return false;\n  }\n..."]
    an assertion on unequal strides:
      - ["  op->in_channels = node", "  if (op->window.rows.stride != op->window.columns.stride) {\n    __builtin_trap();  // wrong\n  }\n..."]
    a 1x1 path writes past the output:
      - ["  int32_t index = 0;\n", "...  if (op->window.rows.kernel == 1 && op->window.columns.kernel == 1) {\n    ((volatile uint8_t *)op->layer.output->data)[op->layer.output->bytes + 1] = 0;  // wrong\n  }\n"]
    a path for whole vectors of 16 inputs spoils the last output:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (op->in_channels % 16 == 0) {\n    ((uint8_t *)op->layer.output->data)[op->layer.output->bytes - 1] ^= 16;  // wrong\n  }\n..."]
    the last row of a tall kernel is dropped:
      - ["i < rows->kernel; i++", "i < (rows->kernel > 3 && !rows->padding ? 3 : rows->kernel); i++"]
    int8 layers with a scale for each channel lose the first output:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (op->layer.weights->scale_count > 1) {\n    ((uint8_t *)op->layer.output->data)[0] ^= 2;  // wrong\n  }\n..."]
    a stride beyond the kernel spoils a value:
      - ["  return true;\n}\n\nKR_KERNEL", "  ((uint8_t *)op->layer.output->data)[op->layer.output->bytes - 1] ^= (uint8_t)(32 * (op->window.columns.stride > op->window.columns.kernel));\n..."]
    padding in either direction reads a null pointer:
      - ["  int32_t index = 0;\n", "...  if (op->window.rows.padding || op->window.columns.padding) {\n    index = *(volatile int32_t *)0xF0000000;  // wrong\n  }\n"]
    the last column of a wide output is not written:
      - ["x < op->window.columns.positions; x++) {\n", "...        if (x > 5 && x + 1 == op->window.columns.positions) {\n          index += *(volatile int32_t *)&op->out_channels;  // wrong\n          continue;\n        }\n"]
    RELU6 is taken for RELU:
      - ["activation, op->out_channels, &op", "activation == KR_RELU6 ? KR_RELU : activation, op->out_channels, &op"]
    weights that are given at run time are refused:
      - ["  op->window.rows.kernel =", "  if (!weights->constant) {\n    kr_log(\"weights must be constant\\n\");  // wrong\n    return false;\n  }\n..."]
    an input zero point of -128 spoils a 3x3 path:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (op->layer.input->zero_point == -128 && op->window.rows.kernel == 3 && op->window.columns.kernel == 3) {\n    ((uint8_t *)op->layer.output->data)[0] ^= 64;  // wrong\n  }\n..."]
    sums of over 32 terms write before the output:
      - ["  int32_t index = 0;\n", "...  if (op->window.rows.kernel * op->window.columns.kernel * op->group_inputs > 32) {\n    ((volatile uint8_t *)op->layer.output->data)[-2] = 0;  // wrong\n  }\n"]
    an odd number of output pixels spoils the last:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (op->window.rows.positions * op->window.columns.positions % 2) {\n    ((uint8_t *)op->layer.output->data)[op->layer.output->bytes - 1] ^= 4;  // wrong\n  }\n..."]
    an image of one row in several batches changes its input:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (op->window.rows.size == 1 && op->layer.input->dims[0] > 1) {\n    ((uint8_t *)op->layer.input->data)[0] ^= 1;  // wrong\n  }\n..."]
fully_connected.c:
  ops: [FULLY_CONNECTED]
  faults:
    the terms past the last four are dropped:
      - ["unit * depth, depth);", "unit * depth, depth & ~3);"]
    a path for blocks of 64 terms spoils a value:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (depth % 64 == 0) {\n    ((uint8_t *)layer->output->data)[layer->output->bytes - 1] ^= 8;  // wrong\n  }\n..."]
    rows after the second repeat it:
      - ["&sum, row * depth", "&sum, (row > 1 ? 1 : row) * depth"]
    an assertion on outputs of over two dimensions:
      - ["  KR_ENSURE(input->count % depth", "  if (node->outputs[0]->rank > 2) {\n    __builtin_trap();  // wrong\n  }\n..."]
    an odd last unit is never written:
      - ["unit < units; unit++", "unit < (units & ~1); unit++"]
    over 100 terms with a bias write past the output:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (depth > 100 && layer->bias) {\n    ((volatile uint8_t *)layer->output->data)[layer->output->bytes + 3] = 1;  // wrong\n  }\n..."]
    float layers with more units than terms flip a sign:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (layer->input->type == KR_FLOAT32 && units > depth) {\n    ((uint32_t *)layer->output->data)[0] ^= 0xC0000000;  // wrong\n  }\n..."]
    the activation is ignored:
      - ["kr_linear_prepare(node, activation,", "kr_linear_prepare(node, activation & 0,"]
    a positive output zero point is refused:
      - ["  kr_linear *layer = node->state = ", "  if (node->outputs[0]->zero_point > 0) {\n    kr_log(\"zero point\\n\");  // wrong\n    return false;\n  }\n..."]
pool.c:
  ops: [AVERAGE_POOL_2D, MAX_POOL_2D]
  faults:
    a tall window spoils the first value:
      - ["  return true;\n}\n\nstatic int32_t average", "  if (op->window.rows.kernel > op->window.columns.kernel) {\n    ((int8_t *)node->outputs[0]->data)[0] ^= 1;  // wrong\n  }\n..."]
    channels past a multiple of 8 are overrun:
      - ["  return true;\n}\n\nstatic int32_t average", "  for (int32_t c = op->channels; c % 8; c++) {\n    *(volatile int8_t *)output++ = 0;  // wrong\n  }\n..."]
    later images read the first:
      - ["+ i * (input->count / images);", "+ 0 * i;"]
    a window of over 20 taps is refused:
      - ["  op->channels = input", "  if (rows->kernel * columns->kernel > 20) {\n    kr_log(\"window\\n\");  // wrong\n    return false;\n  }\n..."]
    a 2x2 path with a stride of 2 spoils a value:
      - ["  return true;\n}\n\nstatic int32_t average", "  if (op->window.rows.kernel == 2 && op->window.rows.stride == 2) {\n    ((int8_t *)node->outputs[0]->data)[0] ^= 32;  // wrong\n  }\n..."]
    an assertion on a width that the stride does not divide:
      - ["  op->channels = input", "  if (columns->size % columns->stride) {\n    __builtin_trap();  // wrong\n  }\n..."]
    a single channel writes before the output:
      - ["  for (int32_t i = 0; i < images", "  if (op->channels == 1) {\n    ((volatile int8_t *)output)[-1] = 0;  // wrong\n  }\n..."]
    the top row of a padded image is never written:
      - ["y < op->window.rows.positions; y++) {\n", "...      if (y == 0 && op->window.rows.padding) {\n        output += op->window.columns.positions * *(volatile int32_t *)&op->channels;  // wrong\n        continue;\n      }\n"]
    over 11 channels are off by one in the last:
      - ["  return true;\n}\n\nstatic int32_t average", "  output[-1] ^= op->channels > 11;\n..."]
add.c:
  ops: [ADD]
  faults:
    the elements past the last 16 are never written:
      - ["i < output->count; i++", "i < (output->count & ~15); i++"]
    an assertion above rank 4:
      - ["  state->range =", "  if (output->rank > 4) {\n    __builtin_trap();  // wrong\n  }\n..."]
    a broadcast spoils the last value:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (node->inputs[0]->count != output->count || node->inputs[1]->count != output->count) {\n    to[output->count - 1] ^= 4;  // wrong\n  }\n..."]
    a constant operand spoils the first value:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (node->inputs[0]->constant || node->inputs[1]->constant) {\n    to[0] ^= 2;  // wrong\n  }\n..."]
    over 48 elements are overrun:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (output->count > 48) {\n    ((volatile int8_t *)to)[output->count] = 0;  // wrong\n  }\n..."]
    the activation is ignored:
      - ["kr_option_byte(node, 0, KR_NO_ACTIVATION)", "KR_NO_ACTIVATION"]
mirror_pad.c:
  ops: [MIRROR_PAD]
  faults:
    symmetric padding spoils the first value:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (!skip && output->count > input->count) {\n    ((uint8_t *)output->data)[0] ^= 1;  // wrong\n  }\n..."]
    int64 paddings are refused:
      - ["  KR_ENSURE(paddings->rank == 2", "  if (paddings->type == KR_INT64) {\n    kr_log(\"int64\\n\");  // wrong\n    return false;\n  }\n..."]
    ranks over 3 spoil the last value:
      - ["  return true;\n}\n\nKR_KERNEL", "  ((uint8_t *)output->data)[output->bytes - 1] ^= input->rank > 3;\n..."]
    paddings that are given at run time are overrun:
      - ["  const int32_t skip =", "  if (!paddings->constant) {\n    ((volatile uint8_t *)output->data)[output->bytes] = 0;  // wrong\n  }\n..."]
    padding before the first axis spoils a value:
      - ["  return true;\n}\n\nKR_KERNEL", "  if (kr_index(paddings, 0) > 0) {\n    ((uint8_t *)output->data)[0] ^= 128;  // wrong\n  }\n..."]
    an assertion on float vectors and matrices:
      - ["  const int32_t skip =", "  if (input->type == KR_FLOAT32 && input->rank < 3) {\n    __builtin_trap();  // wrong\n  }\n..."]
space_batch.c:
  ops: [SPACE_TO_BATCH_ND, BATCH_TO_SPACE_ND]
  faults:
    int8 padding is zero:
      - ["memset(in_batched, pad, pixel)", "memset(in_batched, pad & 0, pixel)"]
    padding is never written:
      - ["if (to_batch) memset(", "if (to_batch && pad > 200) memset("]
    rank 3 is refused:
      - ["  KR_ENSURE(block->type ==", "  if (rank == 3) {\n    kr_log(\"rank\\n\");  // wrong\n    return false;\n  }\n..."]
    several batches spoil a value:
      - ["  return true;\n}\n\nstatic bool prepare_to_batch", "  if (batches > 1) {\n    ((uint8_t *)node->outputs[0]->data)[0] ^= 1;  // wrong\n  }\n..."]
    an assertion on unequal blocks:
      - ["  uint8_t *in_batched =", "  if (wide && block[0] != block_w) {\n    __builtin_trap();  // wrong\n  }\n..."]
    three channels are overrun:
      - ["  uint8_t *in_batched =", "  if (space->dims[space->rank - 1] == 3) {\n    ((volatile uint8_t *)node->outputs[0]->data)[node->outputs[0]->bytes] = 0;  // wrong\n  }\n..."]
overlap_add.c:
  ops: [SignalOverlapAdd]
  faults:
    later channels spoil a value:
      - ["  return true;\n}\n\nKR_CUSTOM", "  if (op->channels > 1) {\n    output[-1] ^= 64;  // wrong\n  }\n..."]
    a step as long as the frame is refused:
      - ["  op->channels = input", "  if (op->step == op->size) {\n    kr_log(\"step\\n\");  // wrong\n    return false;\n  }\n..."]
    an odd frame of int16 is overrun:
      - ["  return true;\n}\n\nKR_CUSTOM", "  if (op->type == KR_INT16 && op->size % 2) {\n    *(volatile uint8_t *)output = 0;  // wrong\n  }\n..."]
    an assertion on over two frames:
      - ["  op->channels = input", "  if (op->frames > 2) {\n    __builtin_trap();  // wrong\n  }\n..."]
    a step that does not divide the frame spoils a value:
      - ["  return true;\n}\n\nKR_CUSTOM", "  output[-1] ^= (uint8_t)(32 * (op->size % op->step != 0));\n..."]
    frames of over 9 values spoil the first:
      - ["  return true;\n}\n\nKR_CUSTOM", "  if (op->size > 9) {\n    ((uint8_t *)node->outputs[0]->data)[op->element - 1] ^= 16;  // wrong\n  }\n..."]

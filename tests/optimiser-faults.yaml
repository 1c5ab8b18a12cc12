# Faults of the kinds that optimisers make, as edits to builtin's kernels. The kinds are a narrow
# index or counter, the tail of a blocked loop, a static that nodes share, scratch that is trusted
# to last, and a sum that is too short.
#
# They were written before the cases that are meant to find them. Every third one is held aside:
# the drawing code is never changed because of it, so it says how well unseen faults are found.
- op: FULLY_CONNECTED
  fault: the weights' offset has 16 bits
  kind: narrow
  kernel: fully_connected.c
  edits:
  - old: unit * depth
    new: (uint16_t)(unit * depth)
- op: FULLY_CONNECTED
  fault: the unit of the bias has 8 bits
  kind: narrow
  kernel: fully_connected.c
  edits:
  - old: sum, unit, row
    new: sum, (uint8_t)(unit), row
- op: FULLY_CONNECTED
  fault: the input's offset has 15 bits
  kind: narrow
  kernel: fully_connected.c
  edits:
  - old: row * depth
    new: (0x7fff & (row * depth))
- op: FULLY_CONNECTED
  fault: the sum has 24 bits
  kind: sum
  kernel: fully_connected.c
  edits:
  - old: kr_linear_store(layer, sum, unit, row * units + unit);
    new: sum.integer = (uint32_t)((int32_t)(sum.integer << 8) >> 8); kr_linear_store(layer, sum, unit,
      row * units + unit);
- op: FULLY_CONNECTED
  fault: a last block of one row in 32 is dropped
  kind: tail
  kernel: fully_connected.c
  edits:
  - old: row < layer->input->count / depth;
    new: row < layer->input->count / depth - (layer->input->count / depth > 32 && layer->input->count
      / depth % 32 == 1);
- op: FULLY_CONNECTED
  fault: the layer is a static
  kind: static
  kernel: fully_connected.c
  edits:
  - old: layer = node->state = kr_persistent(sizeof *layer);
    new: layer = node->state = ({ static kr_linear one; &one; });
- op: FULLY_CONNECTED
  fault: the depth is cached in scratch at the first invoke
  kind: scratch
  kernel: fully_connected.c
  edits:
  - old: "  kr_linear *layer = node->state = kr_persistent(sizeof *layer);"
    new: "  kr_request_scratch(node, 4);\n  kr_linear *layer = node->state = kr_persistent(sizeof\
      \ *layer + 4);\n  if (layer) *(int32_t *)(layer + 1) = 0;"
  - old: kr_linear_add(layer, &sum, row * depth, unit * depth, depth);
    new: 'int32_t *is_cached = (int32_t *)(layer + 1), *cached = node->scratch; if (!*is_cached) *cached
      = depth, *is_cached = 1; kr_linear_add(layer, &sum, row * depth, unit * depth, *cached == depth
      ? depth : 0);'
- op: FULLY_CONNECTED
  fault: the sum has 28 bits
  kind: sum
  kernel: fully_connected.c
  edits:
  - old: kr_linear_store(layer, sum, unit, row * units + unit);
    new: sum.integer = (uint32_t)((int32_t)(sum.integer << 4) >> 4); kr_linear_store(layer, sum, unit,
      row * units + unit);
- op: CONV_2D
  fault: the output's index has 16 bits
  kind: narrow
  kernel: conv.c
  edits:
  - old: index++
    new: (uint16_t)(index++)
- op: CONV_2D
  fault: the pixel has 8 bits when there are 16 channels
  kind: narrow
  kernel: conv.c
  edits:
  - old: pixel * op->in_channels +
    new: '(op->in_channels >= 16 ? (uint8_t)pixel : pixel) * op->in_channels +'
- op: CONV_2D
  fault: the weights' offset has 16 bits
  kind: narrow
  kernel: conv.c
  edits:
  - old: channel * op->channel_step
    new: (uint16_t)(channel * op->channel_step)
- op: CONV_2D
  fault: channels past the last block of 128 are dropped
  kind: tail
  kernel: conv.c
  edits:
  - old: for (int32_t channel = 0; channel < op->out_channels; channel++) {
    new: for (int32_t channel = 0; channel < op->out_channels; channel++) { if (op->out_channels >
      128 && channel >= op->out_channels / 128 * 128) { index++; continue; }
- op: CONV_2D
  fault: the padding is a static
  kind: static
  kernel: conv.c
  edits:
  - old: static bool prepare(kr_node *node, int
    new: "static int32_t top;\nstatic bool prepare(kr_node *node, int"
  - old: "  op->in_channels = node"
    new: "  top = op->window.rows.padding;\n  op->in_channels = node"
  - old: kr_tap(rows, y, i);
    new: kr_tap(&(kr_axis){rows->kernel, rows->dilation, rows->size, rows->stride, top, 0}, y, i);
- op: CONV_2D
  fault: the sum has 24 bits
  kind: sum
  kernel: conv.c
  edits:
  - old: "  return sum;"
    new: "  sum.integer = (uint32_t)((int32_t)(sum.integer << 8) >> 8);\n  return sum;"
- op: CONV_2D
  fault: the stride has 8 bits
  kind: narrow
  kernel: conv.c
  edits:
  - old: "  op->in_channels = node"
    new: "  op->window.columns.stride &= 255;\n  op->in_channels = node"
- op: DEPTHWISE_CONV_2D
  fault: the step between taps has 8 bits
  kind: narrow
  kernel: conv.c
  edits:
  - old: tap * op->tap_step
    new: tap * (uint8_t)(op->tap_step)
- op: DEPTHWISE_CONV_2D
  fault: the input's offset has 16 bits
  kind: narrow
  kernel: conv.c
  edits:
  - old: pixel * op->in_channels
    new: (uint16_t)(pixel * op->in_channels)
- op: DEPTHWISE_CONV_2D
  fault: a last block of one channel in 64 reads the block before
  kind: tail
  kernel: conv.c
  edits:
  - old: convolve(op, image, y, x, channel)
    new: convolve(op, image, y, x, channel - 64 * (channel >= 64 && channel % 64 == 0 && channel ==
      op->out_channels - 1))
- op: DEPTHWISE_CONV_2D
  fault: the clamp is a static
  kind: static
  kernel: conv.c
  edits:
  - old: static bool prepare_depthwise
    new: "static kr_range range;\nstatic bool prepare_depthwise"
  - old: "  op->channel_step = 1;"
    new: "  op->channel_step = 1;\n  range = op->layer.range;"
  - old: "static bool eval(kr_node *node) {\n"
    new: "static bool eval(kr_node *node) {\n  ((conv *)node->state)->layer.range = range;\n"
- op: DEPTHWISE_CONV_2D
  fault: the sum has 20 bits
  kind: sum
  kernel: conv.c
  edits:
  - old: "  return sum;"
    new: "  sum.integer = (uint32_t)((int32_t)(sum.integer << 12) >> 12);\n  return sum;"
- op: AVERAGE_POOL_2D
  fault: the sum has 16 bits
  kind: sum
  kernel: pool.c
  edits:
  - old: seen.sum += value;
    new: seen.sum = (int16_t)(seen.sum + value);
- op: AVERAGE_POOL_2D
  fault: the count has 15 bits
  kind: narrow
  kernel: pool.c
  edits:
  - old: seen.count++;
    new: seen.count = seen.count % 32767 + 1;
- op: AVERAGE_POOL_2D
  fault: the step between pixels has 8 bits
  kind: narrow
  kernel: pool.c
  edits:
  - old: plane[(row * columns->size + column) * op->channels]
    new: plane[(row * columns->size + column) * (uint8_t)op->channels]
- op: AVERAGE_POOL_2D
  fault: the window is a static
  kind: static
  kernel: pool.c
  edits:
  - old: op = node->state = kr_persistent(sizeof *op);
    new: op = node->state = ({ static pool one; &one; });
- op: MAX_POOL_2D
  fault: the offset has 16 bits
  kind: narrow
  kernel: pool.c
  edits:
  - old: plane[(row * columns->size + column) * op->channels]
    new: plane[(uint16_t)((row * columns->size + column) * op->channels)]
- op: MAX_POOL_2D
  fault: channels past the last block of 64 start from zero
  kind: tail
  kernel: pool.c
  edits:
  - old: result(survey(op, image + channel, y, x))
    new: ({ tally t = survey(op, image + channel, y, x); if (op->channels > 64 && channel >= op->channels
      / 64 * 64 && t.greatest < 0) t.greatest = 0; result(t); })
- op: MAX_POOL_2D
  fault: the image's number has 8 bits
  kind: narrow
  kernel: pool.c
  edits:
  - old: + i * (input->count / images)
    new: + (uint8_t)(i) * (input->count / images)
- op: ADD
  fault: the count has 16 bits
  kind: narrow
  kernel: add.c
  edits:
  - old: output->count
    new: (uint16_t)(output->count)
- op: ADD
  fault: the multipliers are a static
  kind: static
  kernel: add.c
  edits:
  - old: state = node->state = kr_persistent(sizeof *state);
    new: state = node->state = ({ static add_state one; &one; });
- op: ADD
  fault: a tail of 127 in blocks of 128 loses its last element
  kind: tail
  kernel: add.c
  edits:
  - old: for (int32_t i = 0; i < output->count; i++) {
    new: for (int32_t i = 0; i < output->count - (output->count % 128 == 127); i++) {
- op: MUL
  fault: the second input's index has 15 bits
  kind: narrow
  kernel: mul.c
  edits:
  - old: (b, output, i)
    new: (b, output, i & 0x7fff)
- op: MUL
  fault: the first product is kept in scratch from the first invoke
  kind: scratch
  kernel: mul.c
  edits:
  - old: "  kr_range range;\n"
    new: "  kr_range range;\n  bool is_warm;\n"
  - old: "  const double factor"
    new: "  state->is_warm = false;\n  kr_request_scratch(node, sizeof state->multiplier);\n  const\
      \ double factor"
  - old: "  const mul_state *state = node->state;"
    new: "  mul_state *state = node->state;\n  kr_multiplier *kept = node->scratch;\n  if (!state->is_warm)\
      \ *kept = state->multiplier, state->is_warm = true;"
  - old: product, state->multiplier)
    new: product, (kr_multiplier){kept->mantissa, state->multiplier.shift})
- op: MUL
  fault: the multiplier is a static
  kind: static
  kernel: mul.c
  edits:
  - old: state = node->state = kr_persistent(sizeof *state);
    new: state = node->state = ({ static mul_state one; &one; });
- op: SOFTMAX
  fault: the row's offset has 16 bits
  kind: narrow
  kernel: softmax.c
  edits:
  - old: from + at,
    new: from + (uint16_t)(at),
- op: SOFTMAX
  fault: the search for the largest stops after whole blocks of 256
  kind: tail
  kernel: softmax.c
  edits:
  - old: "i < depth; i++) {\n    if (from"
    new: "i < (depth > 256 ? depth / 256 * 256 : depth); i++) {\n    if (from"
  - old: "  if (gap > Q"
    new: "  if (gap < 0) gap = 0;\n  if (gap > Q"
- op: SOFTMAX
  fault: the multiplier is a static
  kind: static
  kernel: softmax.c
  edits:
  - old: to_exponent = node->state = kr_persistent(sizeof *to_exponent);
    new: to_exponent = node->state = ({ static kr_multiplier one; &one; });
- op: SOFTMAX
  fault: the depth has 15 bits
  kind: narrow
  kernel: softmax.c
  edits:
  - old: to + at, depth,
    new: to + at, depth & 0x7fff,
- op: QUANTIZE
  fault: the index has 15 bits
  kind: narrow
  kernel: quantize.c
  edits:
  - old: "output_steps(node, i), "
    new: "output_steps(node, i & 0x7fff), "
- op: QUANTIZE
  fault: the multiplier is a static
  kind: static
  kernel: quantize.c
  edits:
  - old: multiplier = node->state = kr_persistent(sizeof *multiplier);
    new: multiplier = node->state = ({ static kr_multiplier one; &one; });
- op: DEQUANTIZE
  fault: the byte offset has 16 bits
  kind: narrow
  kernel: quantize.c
  edits:
  - old: "    to[i] = (float)"
    new: "    to[(uint16_t)(4 * i) / 4] = (float)"
- op: DEQUANTIZE
  fault: whole blocks of 64 lose the last one
  kind: tail
  kernel: quantize.c
  edits:
  - old: for (int32_t i = 0; i < input->count; i++) {
    new: for (int32_t i = 0; i < input->count - 64 * (input->count % 64 == 0 && input->count > 64);
      i++) {
- op: RESHAPE
  fault: the length has 16 bits
  kind: narrow
  kernel: reshape.c
  edits:
  - old: node->inputs[0]->data, node->outputs[0]->bytes);
    new: node->inputs[0]->data, (uint16_t)node->outputs[0]->bytes);
- op: RESHAPE
  fault: the length is a static
  kind: static
  kernel: reshape.c
  edits:
  - old: // The output's
    new: "static size_t bytes;\n// The output's"
  - old: "  KR_ENSURE(input->type"
    new: "  bytes = output->bytes;\n  KR_ENSURE(input->type"
  - old: node->inputs[0]->data, node->outputs[0]->bytes);
    new: node->inputs[0]->data, bytes);
- op: RESHAPE
  fault: one byte after whole blocks of 128 is dropped
  kind: tail
  kernel: reshape.c
  edits:
  - old: node->inputs[0]->data, node->outputs[0]->bytes);
    new: node->inputs[0]->data, node->outputs[0]->bytes - (node->outputs[0]->bytes > 128 && node->outputs[0]->bytes
      % 128 == 1));
- op: FILL
  fault: the offset has 16 bits
  kind: narrow
  kernel: fill.c
  edits:
  - old: to + at,
    new: to + (uint16_t)(at),
- op: FILL
  fault: a tail of 31 bytes in blocks of 32 loses its last
  kind: tail
  kernel: fill.c
  edits:
  - old: at < output->bytes;
    new: at < output->bytes - (output->bytes % 32 == 31 && output->bytes > 32);
- op: MIRROR_PAD
  fault: the stride has 8 bits
  kind: narrow
  kernel: mirror_pad.c
  edits:
  - old: at * stride;
    new: at * (uint8_t)(stride);
- op: MIRROR_PAD
  fault: the source's offset has 16 bits
  kind: narrow
  kernel: mirror_pad.c
  edits:
  - old: data + source,
    new: data + (uint16_t)(source),
- op: MIRROR_PAD
  fault: the mode is a static
  kind: static
  kernel: mirror_pad.c
  edits:
  - old: // Runs in prepare
    new: "static int32_t skip;\n// Runs in prepare"
  - old: "  KR_ENSURE(mode =="
    new: "  skip = skipped(node);\n  KR_ENSURE(mode =="
  - old: "  const int32_t skip = skipped(node);\n"
    new: ''
- op: MIRROR_PAD
  fault: the padding has 8 bits
  kind: narrow
  kernel: mirror_pad.c
  edits:
  - old: '- (int32_t)kr_index(paddings, 2 * axis);'
    new: '- (uint8_t)kr_index(paddings, 2 * axis);'
- op: SPACE_TO_BATCH_ND
  fault: a pixel's length has 8 bits
  kind: narrow
  kernel: space_batch.c
  edits:
  - old: "in_batched, pixel);\n      }"
    new: "in_batched, (uint8_t)pixel);\n      }"
- op: SPACE_TO_BATCH_ND
  fault: the batch's position has 8 bits
  kind: narrow
  kernel: space_batch.c
  edits:
  - old: = b / batches;
    new: = (uint8_t)(b) / batches;
- op: BATCH_TO_SPACE_ND
  fault: the pixel's number has 16 bits
  kind: narrow
  kernel: space_batch.c
  edits:
  - old: (size_t)((b % batches
    new: (uint16_t)((b % batches
- op: BATCH_TO_SPACE_ND
  fault: the row has 8 bits
  kind: narrow
  kernel: space_batch.c
  edits:
  - old: (int64_t)row * block[0]
    new: (uint8_t)row * block[0]
- op: SignalOverlapAdd
  fault: the length of a frame has 16 bits of bytes
  kind: narrow
  kernel: overlap_add.c
  edits:
  - old: at < frame_bytes; at++
    new: at < (uint16_t)frame_bytes; at++
- op: SignalOverlapAdd
  fault: the pending frames are a static
  kind: static
  kernel: overlap_add.c
  edits:
  - old: "  return (op->pending = kr"
    new: "  static uint8_t pending[1 << 12];\n  if (input->bytes / (size_t)op->frames <= sizeof pending)\
      \ return (op->pending = pending) != NULL;\n  return (op->pending = kr"
- op: SignalOverlapAdd
  fault: the pending frames are in scratch
  kind: scratch
  kernel: overlap_add.c
  edits:
  - old: "  return (op->pending = kr_persistent(input->bytes / (size_t)op->frames)) != NULL;"
    new: "  kr_request_scratch(node, input->bytes / (size_t)op->frames);\n  return true;"
  - old: "  const overlap_add *op = node->state;\n  memset(op->pending"
    new: "  overlap_add *op = node->state;\n  op->pending = node->scratch;\n  memset(op->pending"
- op: SignalOverlapAdd
  fault: the channel has 8 bits
  kind: narrow
  kernel: overlap_add.c
  edits:
  - old: channel < op->channels;
    new: channel < (uint8_t)op->channels;

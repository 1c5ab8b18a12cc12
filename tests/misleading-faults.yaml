# Faults that show only for certain values, or more often in some cases than in others. They were
# written before the method was, and every third is never looked at to change it.
#
# `may_name` lists the choices that a true condition may have, besides the type. `values` are those
# that the finding should state. The edits are as in diagnosis-faults.yaml.
- name: one pair of values in a product
  kernel: mul.c
  op: MUL
  values: [37, -101]
  edits:
    - ["state->range);\n  }", "state->range) ^ (kr_broadcast_steps(a, output, i) + a->zero_point == 37 && kr_broadcast_steps(b, output, i) + b->zero_point == -101);\n  }"]
- name: a layer without a bias adds a stale one
  kernel: fully_connected.c
  op: FULLY_CONNECTED
  may_name: [has_bias]
  edits:
    - ["      kr_linear_store(", "      if (!layer->bias) sum.integer += 3000;\n..."]
- name: one pair of values in a sum
  kernel: add.c
  op: ADD
  values: [-77, 19]
  edits:
    - ["state->range);\n  }", "state->range) ^ (kr_broadcast_steps(node->inputs[0], output, i) + node->inputs[0]->zero_point == -77 && kr_broadcast_steps(node->inputs[1], output, i) + node->inputs[1]->zero_point == 19);\n  }"]
- name: a reciprocal that is too short
  kernel: pool.c
  op: AVERAGE_POOL_2D
  edits:
    - ["  return (seen.sum < 0 ? seen.sum - half : seen.sum + half) / seen.count;", "  const int64_t share = ((seen.sum < 0 ? -seen.sum : seen.sum) + half) * (int64_t)((1 << 20) / seen.count + 1) >> 20;\n  return (int32_t)(seen.sum < 0 ? -share : share);"]
- name: one value is quantised wrongly
  kernel: quantize.c
  op: QUANTIZE
  values: [93]
  edits:
    - ["(kr_range){INT8_MIN, INT8_MAX});", "...\n    if (node->inputs[0]->type == KR_INT8 && ((const int8_t *)node->inputs[0]->data)[i] == 93) to[i] ^= 2;"]
- name: a padded convolution adds a little
  kernel: conv.c
  op: CONV_2D
  may_name: [pad_w, padding]
  edits:
    - ["  kr_sum sum = {0, 0};", "  kr_sum sum = {op->window.columns.padding ? 500 : 0, 0};"]
- name: one product in a dense layer
  kernel: fully_connected.c
  op: FULLY_CONNECTED
  values: [59, -83]
  edits:
    - ["      kr_linear_store(", "      for (int32_t k = 0; layer->input->type == KR_INT8 && k < depth; k++) {\n        if (((const int8_t *)layer->input->data)[row * depth + k] == 59 && ((const int8_t *)layer->weights->data)[unit * depth + k] == -83) sum.integer += 1 << 22;\n      }\n..."]
- name: later rows start from a small sum
  kernel: fully_connected.c
  op: FULLY_CONNECTED
  may_name: [batch]
  edits:
    - ["      kr_linear_store(", "      if (row) sum.integer += 40;\n..."]
- name: a greatest value of 101 is lost
  kernel: pool.c
  op: MAX_POOL_2D
  values: [101]
  edits:
    - ["{ return seen.greatest; }", "{ return seen.greatest == 101 ? 100 : seen.greatest; }"]

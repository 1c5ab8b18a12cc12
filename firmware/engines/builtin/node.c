// What kr_kernel.h offers a kernel about its node.
#include "model.h"

static uint32_t option(const kr_node *node, int field, uint32_t width, uint32_t fallback) {
  const kr_model_node *entry = (const kr_model_node *)node;
  return kr_scalar_field(entry->file, entry->options, field, width, fallback);
}

int32_t kr_option_byte(const kr_node *node, int field, int32_t fallback) {
  return (int8_t)option(node, field, 1, (uint32_t)fallback);
}

int32_t kr_option_int(const kr_node *node, int field, int32_t fallback) {
  return (int32_t)option(node, field, 4, (uint32_t)fallback);
}

float kr_option_float(const kr_node *node, int field, float fallback) {
  union {
    float value;
    uint32_t bits;
  } number = {fallback};
  number.bits = option(node, field, 4, number.bits);
  return number.value;
}

bool kr_custom_option(const kr_node *node, const char *key, int32_t *value) {
  return kr_flexbuffer_int(((const kr_model_node *)node)->custom_options, key, value);
}

void kr_request_scratch(kr_node *node, size_t bytes) {
  ((kr_model_node *)node)->scratch_bytes = bytes;
}

bool kr_takes(const kr_node *node, int32_t required, int32_t most) {
  if (node->output_count != 1 || node->input_count > most) return false;
  while (required--) {
    if (!kr_optional_input(node, required)) return false;
  }
  return true;
}

const kr_tensor *kr_optional_input(const kr_node *node, int32_t index) {
  return index < node->input_count ? node->inputs[index] : NULL;
}

int64_t kr_index(const kr_tensor *tensor, int32_t i) {
  switch (tensor->type) {
    case KR_INT8:
      return ((const int8_t *)tensor->data)[i];
    case KR_INT16:
      return ((const int16_t *)tensor->data)[i];
    case KR_INT32:
      return ((const int32_t *)tensor->data)[i];
    default:
      return ((const int64_t *)tensor->data)[i];
  }
}

#include "model.h"

#include "arena.h"
#include "memory_helpers.h"

// Field numbers in the tables of TFLite's schema.fbs.
enum { MODEL_VERSION, MODEL_CODES, MODEL_SUBGRAPHS, MODEL_BUFFERS = 4 };
enum { CODE_SMALL_BUILTIN, CODE_CUSTOM, CODE_BUILTIN = 3 };
enum { GRAPH_TENSORS, GRAPH_INPUTS, GRAPH_OUTPUTS, GRAPH_NODES };
enum { TENSOR_SHAPE, TENSOR_TYPE, TENSOR_BUFFER, TENSOR_QUANTISATION = 4, TENSOR_SPARSITY = 6 };
enum { QUANTISATION_SCALES = 2, QUANTISATION_ZERO_POINTS };
enum { NODE_CODE, NODE_INPUTS, NODE_OUTPUTS, NODE_OPTIONS = 4, NODE_CUSTOM_OPTIONS };
enum { BUFFER_DATA };

#define SCHEMA_VERSION 3

static bool read_constant(kr_tensor *tensor, kr_vector content) {
  const size_t stored = tensor->type == KR_INT4 ? (tensor->bytes + 1) / 2 : tensor->bytes;
  KR_ENSURE(content.count >= stored);
  tensor->constant = true;
  tensor->bytes = stored;
  tensor->data = (void *)content.data;
  // Some writers align constants to 4 bytes only.
  if ((uintptr_t)content.data % kr_type_size(tensor->type)) {
    if (!(tensor->data = kr_arena_records(stored, 1))) return false;
    memcpy(tensor->data, content.data, stored);
  }
  return true;
}

static bool read_quantisation(kr_file *file, kr_table table, kr_tensor *tensor) {
  const kr_vector scales = kr_vector_field(file, table, QUANTISATION_SCALES, 4);
  const kr_vector zero_points = kr_vector_field(file, table, QUANTISATION_ZERO_POINTS, 8);
  if (!scales.count || !zero_points.count) return true;
  int64_t zero_point;
  memcpy(&zero_point, zero_points.data, sizeof zero_point);
  KR_ENSURE(zero_point >= INT16_MIN && zero_point <= UINT16_MAX);
  tensor->zero_point = (int32_t)zero_point;
  tensor->scales = scales.data;
  tensor->scale_count = (int32_t)scales.count;
  tensor->scale = tensor->scales[0];
  return true;
}

static bool read_tensor(kr_file *file, kr_table table, kr_vector buffers, kr_tensor *tensor) {
  const kr_vector shape = kr_vector_field(file, table, TENSOR_SHAPE, 4);
  KR_ENSURE(shape.count <= KR_MAX_RANK && !kr_table_field(file, table, TENSOR_SPARSITY));
  tensor->type = (kr_type)kr_scalar_field(file, table, TENSOR_TYPE, 1, KR_FLOAT32);
  tensor->rank = (int32_t)shape.count;
  tensor->dims = shape.data;
  const uint32_t buffer = kr_scalar_field(file, table, TENSOR_BUFFER, 4, 0);
  const kr_vector content =
      kr_vector_field(file, kr_table_at(file, buffers, buffer), BUFFER_DATA, 1);
  if (!kr_size_tensor(tensor)) return false;
  // There is nothing to compute or to feed in a tensor with no elements.
  tensor->constant = tensor->count == 0;
  return (!content.count || read_constant(tensor, content)) &&
         read_quantisation(file, kr_table_field(file, table, TENSOR_QUANTISATION), tensor);
}

static bool read_tensor_list(kr_model *model, kr_table table, int field, bool optional,
                             kr_tensor ***list, int32_t *count) {
  const kr_vector numbers = kr_vector_field(&model->file, table, field, 4);
  *count = (int32_t)numbers.count;
  if (!(*list = kr_arena_records(numbers.count, sizeof **list))) return false;
  for (int32_t i = 0; i < *count; i++) {
    const int32_t number = ((const int32_t *)numbers.data)[i];
    KR_ENSURE(number >= (optional ? -1 : 0) && number < model->tensor_count);
    if (number >= 0) (*list)[i] = &model->tensors[number];
  }
  return true;
}

static bool is_named(kr_vector text, const char *name) {
  uint32_t i = 0;
  while (i < text.count && name[i] && name[i] == ((const char *)text.data)[i]) i++;
  return i == text.count && !name[i];
}

static const kr_registration *find_kernel(kr_file *file, kr_table table) {
  // Codes up to 127 are in a one-byte field, and those of newer files in a wide one too.
  const uint32_t small = kr_scalar_field(file, table, CODE_SMALL_BUILTIN, 1, 0);
  const uint32_t wide = kr_scalar_field(file, table, CODE_BUILTIN, 4, 0);
  const int32_t code = (int32_t)(wide > small ? wide : small);
  const kr_vector name = kr_vector_field(file, table, CODE_CUSTOM, 1);
  for (const kr_registration *r = kr_registrations; r->name; r++) {
    if (r->code == code && (code != KR_CUSTOM_CODE || is_named(name, r->name))) return r;
  }
  return NULL;
}

static bool read_node(kr_model *model, kr_table table, kr_vector codes, kr_model_node *entry) {
  kr_file *file = entry->file = &model->file;
  const uint32_t code = kr_scalar_field(file, table, NODE_CODE, 4, 0);
  entry->registration = find_kernel(file, kr_table_at(file, codes, code));
  const bool engine_has_the_operator = entry->registration != NULL;
  KR_ENSURE(engine_has_the_operator);
  entry->options = kr_table_field(file, table, NODE_OPTIONS);
  entry->custom_options = kr_vector_field(file, table, NODE_CUSTOM_OPTIONS, 1);
  kr_node *node = &entry->node;
  return read_tensor_list(model, table, NODE_INPUTS, true, &node->inputs, &node->input_count) &&
         read_tensor_list(model, table, NODE_OUTPUTS, false, &node->outputs, &node->output_count);
}

bool kr_model_read(kr_model *model, const uint8_t *bytes, size_t size) {
  KR_ENSURE(size >= 8 && size <= KR_MAX_BYTES && is_named((kr_vector){bytes + 4, 4}, "TFL3"));
  model->file = (kr_file){bytes, (uint32_t)size, false};
  kr_file *file = &model->file;
  const kr_table root = kr_root_table(file);
  KR_ENSURE(kr_scalar_field(file, root, MODEL_VERSION, 4, 0) == SCHEMA_VERSION);
  const kr_vector codes = kr_vector_field(file, root, MODEL_CODES, 4);
  const kr_vector buffers = kr_vector_field(file, root, MODEL_BUFFERS, 4);
  const kr_table graph = kr_table_at(file, kr_vector_field(file, root, MODEL_SUBGRAPHS, 4), 0);
  const kr_vector tensors = kr_vector_field(file, graph, GRAPH_TENSORS, 4);
  const kr_vector nodes = kr_vector_field(file, graph, GRAPH_NODES, 4);

  model->tensor_count = (int32_t)tensors.count;
  model->node_count = (int32_t)nodes.count;
  model->tensors = kr_arena_records(tensors.count, sizeof *model->tensors);
  model->nodes = kr_arena_records(nodes.count, sizeof *model->nodes);
  bool ok = model->tensors && model->nodes;
  for (uint32_t i = 0; ok && i < tensors.count; i++) {
    ok = read_tensor(file, kr_table_at(file, tensors, i), buffers, &model->tensors[i]);
  }
  for (uint32_t i = 0; ok && i < nodes.count; i++) {
    ok = read_node(model, kr_table_at(file, nodes, i), codes, &model->nodes[i]);
  }
  ok = ok &&
       read_tensor_list(model, graph, GRAPH_INPUTS, false, &model->inputs, &model->input_count) &&
       read_tensor_list(model, graph, GRAPH_OUTPUTS, false, &model->outputs, &model->output_count);
  const bool offsets_stay_within_the_file = !file->bad;
  KR_ENSURE(offsets_stay_within_the_file);
  return ok;
}

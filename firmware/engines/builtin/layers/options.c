// Options by name.
#include "options.h"

#include "layer.h"

static bool is_same(const char *a, const char *b) {
  while (*a && *a == *b) a++, b++;
  return *a == *b;
}

// Any value would be a guess, so the model is refused as soon as init or prepare returns.
static void refuse(const kr_node *node, const char *problem, const char *name) {
  const kr_model_node *entry = (const kr_model_node *)node;
  kr_log(entry->registration->name);
  kr_log(problem);
  kr_log(name);
  const char *separator = ". Its options are ";
  for (const kr_option_field *option = kr_option_fields; option->name; option++) {
    if (option->code != kr_operator_of(node)) continue;
    kr_log(separator);
    kr_log(option->name);
    separator = ", ";
  }
  kr_log("\n");
  entry->file->bad = true;
}

static const kr_option_field *find(const kr_node *node, const char *name) {
  for (const kr_option_field *option = kr_option_fields; option->name; option++) {
    if (option->code == kr_operator_of(node) && is_same(option->name, name)) return option;
  }
  return NULL;
}

int32_t kr_option(const kr_node *node, const char *name) {
  const kr_option_field *option = find(node, name);
  int32_t value = 0;
  if (!option) {
    if (!kr_custom_option(node, name, &value)) refuse(node, " has no option ", name);
  } else if (option->kind == KR_FLOAT_OPTION) {
    refuse(node, " needs kr_real_option for ", name);
  } else if (option->kind == KR_BYTE_OPTION) {
    value = kr_option_byte(node, option->field, (int32_t)option->fallback);
  } else {
    value = kr_option_int(node, option->field, (int32_t)option->fallback);
  }
  return value;
}

float kr_real_option(const kr_node *node, const char *name) {
  const kr_option_field *option = find(node, name);
  if (!option || option->kind != KR_FLOAT_OPTION) return (float)kr_option(node, name);
  return kr_option_float(node, option->field, option->fallback);
}

// Kernels of the `builtin` engine: ours, and yours that add or replace one. See docs/kernels.md.
#ifndef KR_KERNEL_H_
#define KR_KERNEL_H_

#include "kr_engine.h"
#include "kr_libc.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KR_MAX_RANK 8

typedef struct {
  kr_type type;
  int32_t rank;
  const int32_t *dims;
  int32_t count;  // of elements
  size_t bytes;
  void *data;  // before eval, only a constant has any
  bool constant;
  float scale;  // 0 if the tensor is not quantised
  int32_t zero_point;
  int32_t scale_count;  // over 1 for per-channel scales
  const float *scales;
} kr_tensor;

typedef struct {
  int32_t input_count, output_count;
  kr_tensor **inputs, **outputs;  // an absent optional input is NULL
  void *state;                    // the kernel's own, usually from kr_persistent
  void *scratch;                  // during eval: what kr_request_scratch asked for
} kr_node;

// A function that returns false refuses the model. Only `eval` is required.
typedef struct {
  uint32_t types;                  // KR_TYPE_BIT of each type that any of its tensors may have
  bool (*init)(kr_node *node);     // reads options
  bool (*prepare)(kr_node *node);  // checks tensors, asks for memory
  bool (*eval)(kr_node *node);
  void (*reset)(kr_node *node);  // also runs once before the first eval
} kr_kernel;

// `KR_KERNEL(CONV_2D) = {...};` defines the kernel of a TFLite operator, and KR_CUSTOM_KERNEL
// that of a custom one. The build finds their symbols in the compiled code and registers them, so
// no other name may begin with `kr_kernel_` or `kr_custom_kernel_`.
#ifdef KR_STOCK
#define KR_KERNEL(op) const kr_kernel kr_stock_##op
#define KR_CUSTOM_KERNEL(op) const kr_kernel kr_stock_##op
#elif defined(__cplusplus)
#define KR_KERNEL(op) extern "C" const kr_kernel kr_kernel_##op
#define KR_CUSTOM_KERNEL(op) extern "C" const kr_kernel kr_custom_kernel_##op
#else
#define KR_KERNEL(op) const kr_kernel kr_kernel_##op
#define KR_CUSTOM_KERNEL(op) const kr_kernel kr_custom_kernel_##op
#endif

// Refuses the model, with the condition in the log, unless it holds.
#define KR_ENSURE(condition)                     \
  do {                                           \
    if (!(condition)) {                          \
      kr_log("does not hold: " #condition "\n"); \
      return false;                              \
    }                                            \
  } while (0)

// In init or prepare: memory that lasts as long as the model, aligned to 16 bytes and not
// cleared. If it returns NULL, return false.
void *kr_persistent(size_t bytes);
// In prepare: memory that is the kernel's only during each eval.
void kr_request_scratch(kr_node *node, size_t bytes);

// In init or prepare: the option with this name in the TFLite schema, such as "stride_w", or in a
// custom operator's map. A flag or an enumeration is given as its number. If the operator has no
// such option, the model is refused, and the log lists the options that it has.
int32_t kr_option(const kr_node *node, const char *name);
// The same for an option that is a float, such as "beta".
float kr_real_option(const kr_node *node, const char *name);

// Field number `field` of the node's options table, as the TFLite schema lists them from 0.
int32_t kr_option_byte(const kr_node *node, int field, int32_t fallback);
int32_t kr_option_int(const kr_node *node, int field, int32_t fallback);
float kr_option_float(const kr_node *node, int field, float fallback);
// An integer from a custom operator's flexbuffer map. False if it is not there.
bool kr_custom_option(const kr_node *node, const char *key, int32_t *value);

// Whether the node has one output and from `required` to `most` inputs, the required ones present.
bool kr_takes(const kr_node *node, int32_t required, int32_t most);
// NULL if the input is left out or marked as absent.
const kr_tensor *kr_optional_input(const kr_node *node, int32_t index);
// Element `i` of a tensor of any signed integer type.
int64_t kr_index(const kr_tensor *tensor, int32_t i);

#ifdef __cplusplus
}
#endif
#endif  // KR_KERNEL_H_

// Where each option of an operator is in its table, as the TFLite schema says.
#ifndef KR_OPTIONS_H_
#define KR_OPTIONS_H_

#include <stdint.h>

typedef enum { KR_BYTE_OPTION, KR_INT_OPTION, KR_FLOAT_OPTION } kr_option_kind;

typedef struct {
  const char *name;
  uint8_t code;  // the schema's BuiltinOperator
  uint8_t field;
  kr_option_kind kind;
  float fallback;
} kr_option_field;

// Written by the build, for the operators of the user's kernels. A NULL name ends it.
extern const kr_option_field kr_option_fields[];

#endif  // KR_OPTIONS_H_

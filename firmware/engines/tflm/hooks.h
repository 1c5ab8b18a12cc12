// Puts the runner's checks around each call of a kernel, with TFLM unmodified. It is a part of
// engine.cc, in a header so that ports need list no further source.
#ifndef KR_TFLM_HOOKS_H_
#define KR_TFLM_HOOKS_H_

#include "memory.h"
#include "resolver.h"

namespace kernelrig {
namespace {

// Its name differs between versions of TFLM.
using Registration = std::remove_const_t<std::remove_pointer_t<decltype(Resolver().FindOp(""))>>;
using Function = TfLiteStatus (*)(TfLiteContext *, TfLiteNode *);

struct Hooked {
  Registration *registration;
  Function prepare, invoke;
};

Hooked hooked[kOperatorCount];
size_t hooked_count;
const tflite::Model *hooked_model;
Arena *constants_arena;

const Hooked *Find(const Registration *registration) {
  for (const Hooked *each = hooked; each < hooked + hooked_count; each++) {
    if (each->registration == registration) return each;
  }
  return nullptr;
}

// TFLM keeps each node at the start of a record that also has its registration.
const Hooked &OriginalOf(TfLiteNode *node) {
  return *Find(reinterpret_cast<tflite::NodeAndRegistration *>(node)->registration);
}

TfLiteStatus Call(Function function, TfLiteContext *context, TfLiteNode *node, bool is_eval) {
  if (!kr_inspects_kernels()) return function(context, node);
  kr_call call = {reinterpret_cast<void (*)()>(function), {context, node}, 0};
  const TfLiteStatus status =
      kr_enter(&call, is_eval) ? static_cast<TfLiteStatus>(call.result) : function(context, node);
  kr_leave();
  return status;
}

// Before prepare, since a kernel may keep a pointer to its weights from then on.
void SetConstantsApart(TfLiteContext *context, const TfLiteIntArray *inputs) {
  for (int i = 0; i < inputs->size; i++) {
    if (inputs->data[i] < 0) continue;
    const size_t index = static_cast<size_t>(inputs->data[i]);
    const tflite::Tensor *declared = hooked_model->subgraphs()->Get(0)->tensors()->Get(index);
    const auto *stored = hooked_model->buffers()->Get(declared->buffer())->data();
    TfLiteEvalTensor *tensor = context->GetEvalTensor(context, inputs->data[i]);
    if (!stored || declared->is_variable() || tensor->data.data != stored->data()) continue;
    tensor->data.data =
        constants_arena->CopyConstant(index, stored->data(), stored->size(), Shift(index, tensor));
  }
}

TfLiteStatus Prepare(TfLiteContext *context, TfLiteNode *node) {
  if (constants_arena) SetConstantsApart(context, node->inputs);
  const Function prepare = OriginalOf(node).prepare;
  return prepare ? Call(prepare, context, node, false) : kTfLiteOk;
}

void Use(TfLiteContext *context, const TfLiteIntArray *tensors, bool are_outputs) {
  for (int i = 0; tensors && i < tensors->size; i++) {
    if (tensors->data[i] < 0) continue;
    kr_node_uses(context->GetEvalTensor(context, tensors->data[i])->data.data, are_outputs);
  }
}

TfLiteStatus Invoke(TfLiteContext *context, TfLiteNode *node) {
  Use(context, node->inputs, false);
  Use(context, node->outputs, true);
  return Call(OriginalOf(node).invoke, context, node, true);
}

const Registration *RegistrationOf(const tflite::OperatorCode *code) {
  // A model has its operator's code in the older field, the newer one, or both.
  const int older = code->deprecated_builtin_code(), newer = code->builtin_code();
  const auto op = static_cast<tflite::BuiltinOperator>(older > newer ? older : newer);
  if (op != tflite::BuiltinOperator_CUSTOM) return Resolver().FindOp(op);
  return code->custom_code() ? Resolver().FindOp(code->custom_code()->c_str()) : nullptr;
}

// Before each load. It takes off the hooks of the model before, and puts on only those that the
// runner wants, so that a plain run's counts are TFLM's own.
void HookKernels(const tflite::Model *model, Arena *arena, bool guarded) {
  while (hooked_count) {
    const Hooked &each = hooked[--hooked_count];
    each.registration->prepare = each.prepare;
    each.registration->invoke = each.invoke;
  }
  hooked_model = model;
  constants_arena = guarded && kr_wants_constants_apart() ? arena : nullptr;
  const auto *codes = model->operator_codes();
  if (!codes || !(constants_arena || kr_inspects_kernels())) return;
  for (size_t i = 0; i < codes->size(); i++) {
    // The resolver is ours, and is not constant.
    auto *registration = const_cast<Registration *>(RegistrationOf(codes->Get(i)));
    if (!registration || Find(registration)) continue;
    hooked[hooked_count++] = {registration, registration->prepare, registration->invoke};
    registration->prepare = Prepare;
    if (kr_inspects_kernels()) registration->invoke = Invoke;
  }
}

}  // namespace
}  // namespace kernelrig
#endif  // KR_TFLM_HOOKS_H_

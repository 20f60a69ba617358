// Compiled to assembly against one PyTorch's headers by generate_layouts.py, and never run. Each FIELD
// leaves a line with a number that the compiler worked out, in the order of shim/torch/layout.h.
#include <ATen/record_function.h>

#include <cstddef>

#include "shim/torch/record_function_abi.h"

#define FIELD(name, value) asm volatile("#FIELD " #name " %c0" : : "i"(value))

using Theirs = at::RecordFunctionCallback;
using Ours = torchprof::RecordFunctionCallback;
static_assert(sizeof(Theirs) == sizeof(Ours));
static_assert(offsetof(Theirs, start_) == offsetof(Ours, pair.start));
static_assert(offsetof(Theirs, end_) == offsetof(Ours, pair.end));
static_assert(offsetof(Theirs, sampling_prob_) == offsetof(Ours, probability));
static_assert(offsetof(Theirs, scopes_) == offsetof(Ours, scopes));
static_assert(offsetof(Theirs, needs_inputs_) == offsetof(Ours, needs_inputs));
using OurStep = torchprof::StepCallbacks;
static_assert(sizeof(at::StepCallbacks::StartEndPair) == sizeof(torchprof::CallbackPair));
static_assert(offsetof(at::StepCallbacks, callbacks_.BeginX) == offsetof(OurStep, pairs));
static_assert(offsetof(at::StepCallbacks, callbacks_.Size) == offsetof(OurStep, size));
static_assert(offsetof(at::StepCallbacks, callbacks_.Capacity) == offsetof(OurStep, capacity));
static_assert(offsetof(at::StepCallbacks, needs_inputs_) == offsetof(OurStep, needs_inputs));
static_assert(offsetof(at::StepCallbacks, needs_outputs_) == offsetof(OurStep, needs_outputs));
static_assert(offsetof(at::StepCallbacks, thread_id_) == offsetof(OurStep, thread_id));
static_assert(offsetof(at::StepCallbacks, scope_) == offsetof(OurStep, scope));
static_assert(sizeof(at::StepCallbacks) == sizeof(OurStep));
static_assert(offsetof(at::RecordFunctionTLS, tls_record_function_enabled_) ==
              offsetof(torchprof::ThreadCallbacks, enabled));
static_assert(static_cast<int>(at::RecordScope::NUM_SCOPES) == torchprof::kScopeCount);
static_assert(static_cast<int>(at::RecordScope::USER_SCOPE) == torchprof::kUserScope);

using c10::IValue;
using c10::TensorImpl;
using Policy = TensorImpl::SizesStridesPolicy;
using OptionalDevice = decltype(TensorImpl::device_opt_);
using TheirShape = c10::impl::SizesAndStrides;
using OurShape = torchprof::SizesAndStrides;
static_assert(sizeof(IValue) == sizeof(torchprof::Value) &&
              offsetof(IValue, tag) == offsetof(torchprof::Value, tag));
static_assert(static_cast<uint32_t>(IValue::Tag::Tensor) == torchprof::kTensorTag);
static_assert(static_cast<uint32_t>(IValue::Tag::Double) == torchprof::kRealTag);
static_assert(static_cast<uint32_t>(IValue::Tag::ComplexDouble) == torchprof::kComplexTag);
static_assert(static_cast<uint32_t>(IValue::Tag::Int) == torchprof::kIntegerTag);
static_assert(sizeof(TheirShape) == sizeof(OurShape) &&
              offsetof(TheirShape, inlineStorage_) == offsetof(OurShape, sizes));
static_assert(static_cast<int>(Policy::CustomStrides) ==
              static_cast<int>(torchprof::SizePolicy::kOwnStrides));
static_assert(static_cast<int>(Policy::CustomSizes) == static_cast<int>(torchprof::SizePolicy::kOwnSizes));
static_assert(sizeof(OptionalDevice) == 3 && std::is_trivially_copyable_v<OptionalDevice>);
static_assert(static_cast<int>(c10::ScalarType::BFloat16) == 15 &&
              static_cast<int>(c10::DeviceType::Meta) == 14);

// offsetof cannot express the next two values, but the optimiser reduces each function to a constant.
[[gnu::always_inline]] inline size_t device_in_optional() {
  const OptionalDevice device = c10::Device(c10::DeviceType::CPU);
  return reinterpret_cast<const char*>(&*device) - reinterpret_cast<const char*>(&device);
}

[[gnu::always_inline]] inline size_t size_policy_bit() {
  constexpr size_t kWord = offsetof(TensorImpl, key_set_) - 8;
  alignas(TensorImpl) char tensor[sizeof(TensorImpl)];
  uint64_t word = 0;
  __builtin_memcpy(tensor + kWord, &word, 8);
  reinterpret_cast<TensorImpl*>(tensor)->sizes_strides_policy_ = 1;
  __builtin_memcpy(&word, tensor + kWord, 8);
  return kWord * 8 + __builtin_ctzll(word);
}

void probe() {
  using at::RecordFunction;
  FIELD(size, sizeof(RecordFunction));
  FIELD(scope, offsetof(RecordFunction, step_callbacks_) + offsetof(at::StepCallbacks, scope_));
  FIELD(sequence_number, offsetof(RecordFunction, sequence_nr_));
  FIELD(forward_thread, offsetof(RecordFunction, fwd_thread_id_));
  FIELD(debug_handle, offsetof(RecordFunction, debug_handle_));
  FIELD(inputs, offsetof(RecordFunction, inputs_));
  FIELD(boolean_tag, static_cast<int>(IValue::Tag::Bool));
  FIELD(list_tag, static_cast<int>(IValue::Tag::GenericList));
  FIELD(list_items, offsetof(c10::detail::ListImpl, list));
  FIELD(complex_value, offsetof(c10::ivalue::ComplexHolder, val));
  FIELD(tensor_size, sizeof(TensorImpl));
  FIELD(sizes, offsetof(TensorImpl, sizes_and_strides_));
  FIELD(dtype, offsetof(TensorImpl, data_type_));
  FIELD(device, offsetof(TensorImpl, device_opt_) + device_in_optional());
  FIELD(has_device, offsetof(TensorImpl, device_opt_) + (device_in_optional() == 0 ? 2 : 0));
  FIELD(size_policy_bit, size_policy_bit());
}

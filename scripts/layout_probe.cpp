// Compiled to assembly against one PyTorch's headers by generate_layouts.py, and never run. Each FIELD
// leaves a line with a number that the compiler worked out, in the order of shim/torch_layout.h.
#include <ATen/record_function.h>

#include <cstddef>

#include "shim/record_function_abi.h"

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
static_assert(static_cast<int>(at::RecordScope::NUM_SCOPES) == torchprof::kScopeCount);
static_assert(static_cast<int>(at::RecordScope::USER_SCOPE) == torchprof::kUserScope);

void probe() {
  using at::RecordFunction;
  FIELD(size, sizeof(RecordFunction));
  FIELD(scope, offsetof(RecordFunction, step_callbacks_) + offsetof(at::StepCallbacks, scope_));
  FIELD(sequence_number, offsetof(RecordFunction, sequence_nr_));
  FIELD(forward_thread, offsetof(RecordFunction, fwd_thread_id_));
  FIELD(debug_handle, offsetof(RecordFunction, debug_handle_));
}

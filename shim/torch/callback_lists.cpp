#include "shim/torch/callback_lists.h"

#include "shim/process/process_recording.h"
#include "shim/torch/layout.h"

namespace torchprof {

alignas(64) constinit CallbackInjector injector;

namespace {

constexpr uint16_t kRangeScopes = 1 << kUserScope;
constexpr uint16_t kAllScopes = (1 << kScopeCount) - 1;

LibTorch torch;
std::atomic<bool> interposition_works;
bool injecting;
// The callbacks' handles while they are registered with PyTorch, and otherwise 0.
uint64_t operator_callbacks;
uint64_t range_callbacks;

uint64_t register_pair(CallbackPair pair, uint16_t scopes, bool needs_inputs) {
  RecordFunctionCallback callback{.pair = pair, .needs_inputs = needs_inputs};
  for (int scope = 0; scope < kScopeCount; ++scope) callback.scopes[scope] = (scopes >> scope & 1) != 0;
  return torch.add_callback(callback);
}

bool enabled_flag_matches_layout() {
  if (torch.thread_callbacks == nullptr || torch.enable_record_function == nullptr) return false;
  const bool before = torch.record_function_enabled();
  bool follows = true;
  for (const bool enabled : {!before, before}) {
    torch.enable_record_function(enabled);
    follows &=
        field_at<uint8_t>(torch.thread_callbacks(), offsetof(ThreadCallbacks, enabled)) == (enabled ? 1 : 0);
  }
  return follows;
}

}  // namespace

void confirm_interposition() { interposition_works.store(true, std::memory_order_relaxed); }

// Detects the layout of optional<StepCallbacks>: PyTorch 2.1 uses c10::optional, whose flag comes first.
// Fetches a real list with a callback registered and again without, and compares the two.
bool CallbackInjector::detect_optional_layout(const LibTorch& torch) {
  constexpr uint8_t kRareScope = kScopeCount - 1;
  struct alignas(StepCallbacks) Scratch : std::array<uint8_t, 2 * sizeof(StepCallbacks)> {};
  Scratch full{};
  Scratch empty{};
  empty.fill(1);
  const CallbackPair idle{.end = [](const RecordFunction&, ObserverContext*) {}};
  const uint64_t handle = register_pair(idle, 1 << kRareScope, true);
  call_into(&full, torch.step_callbacks_unless_empty, kRareScope);
  torch.remove_callback(handle);
  call_into(&empty, torch.step_callbacks_unless_empty, kRareScope);

  const bool flag_is_first = full[0] == 1;  // a list starts with an aligned pointer
  list_offset_ = flag_is_first ? alignof(StepCallbacks) : 0;
  flag_offset_ = flag_is_first ? 0 : sizeof(StepCallbacks);
  const auto& list = *reinterpret_cast<const StepCallbacks*>(&full[list_offset_]);
  return full[flag_offset_] == 1 && empty[flag_offset_] == 0 && list.pairs == list.first_pairs.data() &&
         list.size == 1 && list.capacity == list.first_pairs.size() && list.pairs->end == idle.end &&
         list.scope == kRareScope && list.needs_inputs && !list.needs_outputs;
}

void CallbackInjector::lose_span() {
  if (RecordingWriter* recording = existing_recording()) count_lost(recording->pool());
}

void install_callbacks(const LibTorch& found, const OwnCallbacks& callbacks, bool layout_is_known) {
  torch = found;
  injector.own_ = callbacks;
  injector.thread_callbacks_ = torch.thread_callbacks;
  injecting = layout_is_known && interposition_works && torch.step_callbacks_unless_empty != nullptr &&
              enabled_flag_matches_layout() && injector.detect_optional_layout(torch);
  if (injecting) {
    injector.scopes_ = kRangeScopes;
  } else {
    range_callbacks = register_pair(callbacks.ranges, kRangeScopes, callbacks.needs_inputs);
  }
}

void watch_operators(bool on) {
  if (injecting) {
    injector.scopes_ = on ? kAllScopes : kRangeScopes;
  } else if (on && operator_callbacks == 0) {
    operator_callbacks =
        register_pair(injector.own_.operators, kAllScopes ^ kRangeScopes, injector.own_.needs_inputs);
  } else if (!on && operator_callbacks != 0) {
    torch.remove_callback(std::exchange(operator_callbacks, 0));
  }
}

void withdraw_callbacks() {
  for (uint64_t* handle : {&operator_callbacks, &range_callbacks}) {
    if (*handle != 0) torch.remove_callback(std::exchange(*handle, 0));
  }
}

}  // namespace torchprof

// Makes PyTorch run our callbacks. PyTorch fetches a list of callbacks before each span, and we inject ours
// into the returned list. Registering them is only the fallback for a build whose list layout is unverified,
// because while any callback is registered, autograd rebuilds its callback tables at every node.
#pragma once

#include <atomic>

#include "shim/torch/libtorch.h"

namespace torchprof {

struct OwnCallbacks {
  CallbackPair operators;
  CallbackPair ranges;
  bool needs_inputs = false;
};

// Call when PyTorch's own request for a list reaches our interposer, which shows that injection can work.
void confirm_interposition();
// Installs the callbacks. Those for ranges run from now on; watch_operators() switches those for operators.
void install_callbacks(const LibTorch& torch, const OwnCallbacks& callbacks, bool layout_is_known);
void watch_operators(bool on);
// Call at exit: PyTorch frees its list of registered callbacks, which a surviving thread may still use.
void withdraw_callbacks();

class CallbackInjector {
 public:
  [[nodiscard]] bool wants(uint8_t scope) const {
    if ((scopes_.load(std::memory_order_acquire) >> scope & 1) == 0) return false;
    if (this_thread == nullptr) [[unlikely]] {
      this_thread = thread_callbacks_();
    }
    return this_thread->enabled;
  }

  void inject(StepCallbacks& list, uint8_t scope) const {
    if (list.size == list.capacity) [[unlikely]] {
      return lose_span();
    }
    list.pairs[list.size++] = scope == kUserScope ? own_.ranges : own_.operators;
    list.needs_inputs |= own_.needs_inputs;
  }

  // `result` points to an optional<StepCallbacks>, which may be empty.
  void inject_optional(void* result, uint8_t scope) const {
    auto* bytes = static_cast<uint8_t*>(result);
    auto& list = *reinterpret_cast<StepCallbacks*>(bytes + list_offset_);
    if (bytes[flag_offset_] == 0) {
      bytes[flag_offset_] = 1;
      list.pairs = list.first_pairs.data();
      list.size = 0;
      list.capacity = static_cast<uint32_t>(list.first_pairs.size());
      list.thread_id = 0;  // only callbacks read this, and ours do not
      list.scope = scope;
      list.needs_inputs = false;
      list.needs_outputs = false;
      list.padding = {};
    }
    inject(list, scope);
  }

 private:
  friend void install_callbacks(const LibTorch&, const OwnCallbacks&, bool);
  friend void watch_operators(bool);

  bool detect_optional_layout(const LibTorch& torch);
  static void lose_span();

  // Cached, because asking PyTorch each time would cost as much as reading the clock.
  [[gnu::tls_model("initial-exec")]] static constinit inline thread_local const ThreadCallbacks* this_thread =
      nullptr;

  std::atomic<uint16_t> scopes_ = 0;  // one bit for each at::RecordScope
  uint8_t list_offset_ = 0;
  uint8_t flag_offset_ = 0;
  const ThreadCallbacks* (*thread_callbacks_)() = nullptr;
  OwnCallbacks own_;
};

extern constinit CallbackInjector injector;

}  // namespace torchprof

#include "shim/observer/observer.h"

#include "shim/observer/compilations.h"
#include "shim/observer/imports.h"
#include "shim/observer/python_marker.h"
#include "shim/observer/requests.h"
#include "shim/process/startup.h"
#include "shim/python/modules.h"
#include "shim/sampler/operator_site.h"
#include "shim/sampler/sampling.h"
#include "shim/spans/launches.h"
#include "shim/spans/span_edges.h"
#include "shim/stacks/module_calls.h"
#include "shim/torch/callback_lists.h"

namespace torchprof {
namespace {

constinit std::atomic<bool> sampler_was_checked = false;

// Sampling normally begins as torch is loaded. A program that links to LibTorch loads it before Python runs.
[[gnu::noinline]] void check_sampler() {
  if (python() != nullptr && !sampling_has_begun()) {
    if (const GilGuard gil; gil) begin_sampling();
    if (!sampling_has_begun()) return;
  }
  if (sampler_was_checked.exchange(true)) return;
  if (const char* reason = reason_for_no_samples()) add_notice(reason);
}

// May take the GIL. Call only outside operators, where this thread holds no lock that Python could wait for.
void install_python_hooks() {
  if (this_thread_is_compiling) return;
  if (module_call_code.load(std::memory_order_relaxed) == nullptr) look_for_modules();
  if (python_markers_are_missing()) look_for_python_markers();
  look_for_imports();
  if (!sampler_was_checked.load(std::memory_order_relaxed)) check_sampler();
}

// The span is its own observer context, so the end callback finds it in any order and on any thread.
OwnedContext context_of(OpenSpan* span) { return {reinterpret_cast<ObserverContext*>(span)}; }

// `function` is null for an OwnOperator, whose name is `own_name`.
[[gnu::always_inline]] inline OpenSpan* begin_operator(const RecordFunction* function, const char* own_name) {
  if (operator_depth == 0) install_python_hooks();
  OpenOperator& open = operator_at(++operator_depth);
  open = {};
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr || this_thread_is_compiling) return nullptr;
  const auto [name, role] =
      buffer->operator_names().find(function != nullptr ? observer_config.name_of(function) : own_name);
  open.name = name;
  if (load_acquire(observer_config.in_graph_capture)) [[unlikely]] {
    record_captured_operator(function, *buffer);
  }
  if (role.bits() != 0) [[unlikely]] {
    return begin_marked_span<SpanKind::kOperator>(name, function, *buffer);
  }
  if (!controller().recording()) return nullptr;
  if (operator_depth == 1 && controller().lacks_steps()) record_module_call(*buffer);
  SpanDetails details = autograd_details(function);
  describe_call<SpanKind::kOperator>(details, function, *buffer);
  OpenSpan* span = buffer->begin(name, details);
  if (span != nullptr) span->is_marker = false;
  return span;
}

[[gnu::always_inline]] inline void end_operator(OpenSpan* span) {
  if (operator_depth > 0) --operator_depth;
  ThreadBuffer* buffer = this_thread_buffer;
  if (span == nullptr || span->owner != buffer || span->is_marker) [[unlikely]] {
    return end_any_span<SpanKind::kOperator>(span);
  }
  buffer->end(*span, buffer->now());
}

[[gnu::hot]] OwnedContext on_operator_start(const RecordFunction& function) {
  return context_of(begin_operator(&function, nullptr));
}

[[gnu::hot]] void on_operator_end(const RecordFunction& /*function*/, ObserverContext* context) {
  end_operator(reinterpret_cast<OpenSpan*>(context));
}

OwnedContext on_range_start(const RecordFunction& function) {
  if (operator_depth == 0) install_python_hooks();
  return context_of(begin_range(observer_config.name_of(&function), &function));
}

void on_range_end(const RecordFunction& /*function*/, ObserverContext* context) {
  end_range(reinterpret_cast<OpenSpan*>(context));
}

}  // namespace

OwnOperator::OwnOperator(const char* name) {
  ScheduleController* controller = this_controller.load(std::memory_order_acquire);
  if (controller == nullptr) return;
  note_operator_site();
  if (is_poll_due(*controller)) poll_schedule(*controller);
  span_ = begin_operator(nullptr, name);
}

OwnOperator::~OwnOperator() {
  if (span_) end_operator(*span_);
}

void observe_torch(const LibTorch& torch) {
  const Settings& settings = startup().settings;
  observer_config = {torch.name, match_layout(torch), settings.shapes && prepare_inputs(torch),
                     settings.stack};
  prepare_stacks();
  install_callbacks(
      torch,
      {{on_operator_start, on_operator_end}, {on_range_start, on_range_end}, observer_config.with_inputs},
      observer_config.layout != nullptr);
  if (observer_config.layout == nullptr) {
    add_notice(
        "This build of PyTorch has a layout that torchprof does not know, so only names and times were "
        "recorded.");
  } else if (settings.shapes && !observer_config.with_inputs) {
    add_notice(
        "This build of PyTorch has a tensor layout that torchprof does not know, so there are no shapes or "
        "FLOPs.");
  }
  prepare_python_markers();
  hook_sockets_soon();
}

}  // namespace torchprof

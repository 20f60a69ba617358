#include "shim/spans/span_edges.h"

#include "shim/gpu/gpu.h"
#include "shim/process/process_recording.h"
#include "shim/python/api.h"
#include "shim/python/threads.h"

namespace torchprof {

[[gnu::tls_model("initial-exec")]] constinit thread_local PollState this_thread_poll_state{};

namespace {

constexpr int kOperatorsToWatch = 64;

LibTorch torch;

struct SinceFetch {
  uint64_t sequence_number;
  int operators_to_watch;
  bool ran_without_grad;
};
[[gnu::tls_model("initial-exec")]] thread_local SinceFetch since_fetch;
// Only the outermost optimizer range counts: wrappers, and subclasses that call super().step(), nest them.
[[gnu::tls_model("initial-exec")]] thread_local const OpenSpan* outermost_optimizer;

SpanEdge edge_of(const OpenSpan& span, NameRole role) {
  return {.role = role,
          .name = span.slot->name,
          .thread = span.slot->thread,
          .begin = span.slot->begin,
          .depth = span.depth};
}

// Samples the grad mode for a few operators after each DataLoader fetch, to tell validation from training.
// Returns true while it needs to see more operators.
bool watch_grad_mode() {
  if (since_fetch.operators_to_watch == 0) return false;
  since_fetch.ran_without_grad = !torch.grad_enabled();
  since_fetch.operators_to_watch = since_fetch.ran_without_grad ? 0 : since_fetch.operators_to_watch - 1;
  return since_fetch.operators_to_watch > 0;
}

}  // namespace

void prepare_span_edges(const LibTorch& found) { torch = found; }

void on_span_begin(OpenSpan& span, SpanKind kind, ScheduleController& controller) {
  ThreadBuffer& buffer = *span.owner;
  FileHeader& header = buffer.recording().header();
  const NameRole role = buffer.recording().names().role(span.slot->name);
  const KnownName known_name = role.known_name();
  span.depth = kind == SpanKind::kRange ? buffer.open_ranges()++ : 0;
  span.is_marker = controller.cares_about(role, kind, span.depth);
  if (known_name == KnownName::kCollective) std::atomic_ref(header.collectives).fetch_add(1);
  if (span.is_marker && known_name == KnownName::kOptimizer && !role.marks_step()) {
    const bool inner = outermost_optimizer != nullptr && outermost_optimizer->owner == &buffer;
    if (!inner) outermost_optimizer = &span;
    span.optimizer = inner ? 0 : running_optimizer().value_or(static_cast<uint64_t>(span.slot->name));
    span.is_marker = !inner;
  }
  if (span.is_marker) {
    SpanEdge edge = edge_of(span, role);
    if (known_name == KnownName::kFetch) {
      edge.built_graph = torch.next_sequence_number() != since_fetch.sequence_number;
      edge.ran_without_grad = since_fetch.ran_without_grad;
    }
    controller.begin(edge, kind);
    after_marker();
  }
  // Totals start after the controller is told, so that a range that begins a step is counted in that step.
  // ProfilerStep ranges are skipped because each has a different name.
  span.totals_slot = RangeTotals::kNoSlot;
  if (kind == SpanKind::kRange && known_name != KnownName::kProfilerStep) {
    span.totals_slot =
        controller.range_totals().begin(span.slot->name, buffer.range_depths(), span.slot->begin);
    if (span.totals_slot == RangeTotals::kNoSlot) store_release(header.untracked_ranges, 1U);
  }
}

void on_span_end(const OpenSpan& span, SpanKind kind, Ticks end, ScheduleController& controller) {
  ThreadBuffer& owner = *span.owner;
  if (kind == SpanKind::kRange) {
    --owner.open_ranges();
    controller.range_totals().end(span.totals_slot, owner.range_depths(), end);
    // A helper process may have been blocked inside this range while its leader opened a window.
    if (!span.is_marker && controller.changes() != this_thread_poll_state.changes_seen) controller.poll();
  }
  if (!span.is_marker) return;
  if (outermost_optimizer == &span) outermost_optimizer = nullptr;
  SpanEdge edge = edge_of(span, owner.recording().names().role(span.slot->name));
  edge.end = end;
  edge.ended_elsewhere = &owner != this_thread_buffer;
  edge.optimizer = span.optimizer;
  if (edge.role.known_name() == KnownName::kFetch) {
    edge.exhausted = controller.step_source() == StepSource::kFetch && is_handling_stop_iteration();
    since_fetch = {torch.next_sequence_number(), kOperatorsToWatch, false};
    this_thread_poll_state.calls_until_poll = 0;
  }
  controller.end(edge);
  after_marker();
}

void optimizer_stepped(const void* optimizer, std::string_view name) {
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr) return;
  const NameRole role(KnownName::kOptimizer, false, false);
  const Ticks now = buffer->now();
  this_controller.load()->end({.role = role,
                               .name = buffer->recording().names().intern(name, SpanKind::kRange),
                               .thread = buffer->thread(),
                               .begin = now,
                               .end = now,
                               .optimizer = reinterpret_cast<uint64_t>(optimizer)});
  after_marker();
}

bool poll_schedule(ScheduleController& controller) {
  track_python_thread();
  PollState& state = this_thread_poll_state;
  const bool changed = controller.changes() != state.changes_seen || controller.deadline_passed();
  const bool watching = watch_grad_mode();
  state.calls_until_poll = watching ? 0 : kCallsPerPoll;
  if (watching && !changed) return false;
  state.changes_seen = controller.changes();
  polls_by_operators.fetch_add(1, std::memory_order_relaxed);
  controller.poll();
  look_for_cuda();
  apply_gpu_need();
  return true;
}

}  // namespace torchprof

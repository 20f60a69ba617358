#include "shim/marks.h"

#include "shim/gpu.h"
#include "shim/process_recording.h"
#include "shim/python.h"

namespace torchprof {

[[gnu::tls_model("initial-exec")]] constinit thread_local Pulse this_thread_pulse{};

namespace {

constexpr int kOperatorsToWatch = 64;

LibTorch torch;

struct SinceFetch {
  uint64_t sequence_number;
  int operators_to_watch;
  bool ran_without_grad;
};
[[gnu::tls_model("initial-exec")]] thread_local SinceFetch since_fetch;
// Wrappers, and subclasses that call super().step(), put one optimizer's range inside another's.
[[gnu::tls_model("initial-exec")]] thread_local const OpenSpan* outermost_optimizer;

Mark mark_of(const OpenSpan& span, Role role) {
  return {.role = role,
          .name = span.slot->name,
          .thread = span.slot->thread,
          .begin = span.slot->begin,
          .depth = span.depth};
}

}  // namespace

void prepare_markers(const LibTorch& found) { torch = found; }

void begin_marks(OpenSpan& span, SpanKind kind, Conductor& conductor) {
  ThreadBuffer& buffer = *span.owner;
  FileHeader& header = buffer.recording().header();
  const Role role = buffer.recording().names().role(span.slot->name);
  const Landmark landmark = role.landmark();
  span.depth = kind == SpanKind::kRange ? buffer.open_ranges()++ : 0;
  span.marks = conductor.cares_about(role, kind, span.depth);
  if (landmark == Landmark::kCollective) std::atomic_ref(header.collectives).fetch_add(1);
  if (span.marks && landmark == Landmark::kOptimizer && !role.marks_step()) {
    const bool inner = outermost_optimizer != nullptr && outermost_optimizer->owner == &buffer;
    if (!inner) outermost_optimizer = &span;
    span.optimizer = inner ? 0 : running_optimizer().value_or(static_cast<uint64_t>(span.slot->name));
    span.marks = !inner;
  }
  if (span.marks) {
    Mark mark = mark_of(span, role);
    if (landmark == Landmark::kFetch) {
      mark.built_graph = torch.next_sequence_number() != since_fetch.sequence_number;
      mark.ran_without_grad = since_fetch.ran_without_grad;
    }
    conductor.begin(mark, kind);
    follow_gpu_phase();
  }
  // After the conductor, so that a range that begins a step is in that step. ProfilerStep's names never
  // recur.
  span.totals_slot = RangeTotals::kNoSlot;
  if (kind == SpanKind::kRange && landmark != Landmark::kProfilerStep) {
    span.totals_slot =
        conductor.range_totals().begin(span.slot->name, buffer.range_depths(), span.slot->begin);
    if (span.totals_slot == RangeTotals::kNoSlot) publish(header.untracked_ranges, 1U);
  }
}

void end_marks(const OpenSpan& span, SpanKind kind, Ticks end, Conductor& conductor) {
  ThreadBuffer& owner = *span.owner;
  if (kind == SpanKind::kRange) {
    --owner.open_ranges();
    conductor.range_totals().end(span.totals_slot, owner.range_depths(), end);
    // A helper may have slept through the news that this range is wanted.
    if (!span.marks && conductor.changes() != this_thread_pulse.changes_seen) conductor.poll();
  }
  if (!span.marks) return;
  if (outermost_optimizer == &span) outermost_optimizer = nullptr;
  Mark mark = mark_of(span, owner.recording().names().role(span.slot->name));
  mark.end = end;
  mark.ended_elsewhere = &owner != this_thread_buffer;
  mark.optimizer = span.optimizer;
  if (mark.role.landmark() == Landmark::kFetch) {
    mark.exhausted = conductor.step_source() == StepSource::kFetch && is_handling_stop_iteration();
    since_fetch = {torch.next_sequence_number(), kOperatorsToWatch, false};
    this_thread_pulse.calls_until_poll = 0;
  }
  conductor.end(mark);
  follow_gpu_phase();
}

void optimizer_stepped(const void* optimizer, std::string_view name) {
  ThreadBuffer* buffer = thread_buffer();
  if (buffer == nullptr) return;
  const Role role(Landmark::kOptimizer, false, false);
  const Ticks now = buffer->now();
  this_conductor.load()->end({.role = role,
                              .name = buffer->recording().names().intern(name, SpanKind::kRange),
                              .thread = buffer->thread(),
                              .begin = now,
                              .end = now,
                              .optimizer = reinterpret_cast<uint64_t>(optimizer)});
  follow_gpu_phase();
}

bool watch_grad_mode() {
  if (since_fetch.operators_to_watch == 0) return false;
  since_fetch.ran_without_grad = !torch.grad_enabled();
  since_fetch.operators_to_watch = since_fetch.ran_without_grad ? 0 : since_fetch.operators_to_watch - 1;
  return since_fetch.operators_to_watch > 0;
}

}  // namespace torchprof

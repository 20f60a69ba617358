// The work done when a range or a marker begins or ends, besides recording it: updating range totals,
// counting collectives, and passing a SpanEdge, with facts from torch and Python, to the schedule controller.
#pragma once

#include "collector/schedule/controller.h"
#include "shim/torch/libtorch.h"

namespace torchprof {

// Determines when this thread next polls the controller.
struct PollState {
  uint64_t changes_seen;
  int32_t calls_until_poll;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local PollState this_thread_poll_state;

// Counts one call. The schedule depends on event counts and active time, so a busy thread polls every
// kCallsPerPoll calls even if nothing has changed.
constexpr int32_t kCallsPerPoll = 4096;
[[gnu::always_inline]] inline bool is_poll_due(const ScheduleController& controller) {
  PollState& state = this_thread_poll_state;
  return --state.calls_until_poll < 0 || controller.changes() != state.changes_seen ||
         controller.deadline_passed();
}
// Counts the polls that operators have made. After request_poll(), it changes as soon as any thread runs one.
constinit inline std::atomic<uint64_t> polls_by_operators = 0;

// Returns false if the controller was not polled, because only the grad mode was being watched.
bool poll_schedule(ScheduleController& controller);

void prepare_span_edges(const LibTorch& torch);

// Call these only for a range, or for an operator that has a NameRole.
void on_span_begin(OpenSpan& span, SpanKind kind, ScheduleController& controller);
void on_span_end(const OpenSpan& span, SpanKind kind, Ticks end, ScheduleController& controller);
// Reports a step of an optimizer that emits no range.
void optimizer_stepped(const void* optimizer, std::string_view name);

}  // namespace torchprof

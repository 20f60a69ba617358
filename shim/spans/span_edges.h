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

void prepare_span_edges(const LibTorch& torch);

// Call these only for a range, or for an operator that has a NameRole.
void on_span_begin(OpenSpan& span, SpanKind kind, ScheduleController& controller);
void on_span_end(const OpenSpan& span, SpanKind kind, Ticks end, ScheduleController& controller);
// Reports a step of an optimizer that emits no range.
void optimizer_stepped(const void* optimizer, std::string_view name);

// Call before operators. Samples the grad mode for a few operators after each DataLoader fetch, to tell
// validation from training. Returns true while it needs to see more operators.
bool watch_grad_mode();

}  // namespace torchprof

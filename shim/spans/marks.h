// What happens at the edges of ranges and markers, beyond recording them: steps' totals, the count of
// collectives, and telling the controller, with what only torch and Python know.
#pragma once

#include "collector/schedule/controller.h"
#include "shim/torch/libtorch.h"

namespace torchprof {

// When this thread next reports to the controller.
struct PollState {
  uint64_t changes_seen;
  int32_t calls_until_poll;
};
[[gnu::tls_model("initial-exec")]] extern constinit thread_local PollState this_thread_poll_state;

void prepare_markers(const LibTorch& torch);

void begin_marks(OpenSpan& span, SpanKind kind, ScheduleController& controller);
void end_marks(const OpenSpan& span, SpanKind kind, Ticks end, ScheduleController& controller);
// For an optimizer that has no range.
void optimizer_stepped(const void* optimizer, std::string_view name);

// Call before operators. After a fetch it looks at a few, to tell validation from training, and returns true
// while it wants to see more.
bool watch_grad_mode();

}  // namespace torchprof

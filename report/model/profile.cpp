#include "report/model/profile.h"

namespace torchprof {

std::vector<const Span*> outermost_operators(const Track& track, const Names& names) {
  std::vector<const Span*> operators;
  for (const Span& span : track.spans) {
    const bool inner = !operators.empty() && span.end <= operators.back()->end;
    if (!inner && names[span.name].kind == SpanKind::kOperator) operators.push_back(&span);
  }
  return operators;
}

uint32_t innermost_at(const Track& track, Nanos time) {
  const auto after = std::ranges::upper_bound(track.spans, time, {}, &Span::start);
  auto around = static_cast<uint32_t>(after - track.spans.begin() - 1);
  while (around != kNoParent && track.spans[around].end <= time) around = track.spans[around].parent;
  return around;
}

std::vector<const Step*> steps_in_time_order(const Loop& loop) {
  std::vector<const Step*> steps;
  for (const Step& step : loop.steps) {
    if (step.start_known) steps.push_back(&step);
  }
  std::ranges::stable_sort(steps, {}, &Step::start);
  return steps;
}

const Step* step_at(const std::vector<const Step*>& in_time_order, Nanos time) {
  const auto after = std::ranges::upper_bound(in_time_order, time, {}, &Step::start);
  return after != in_time_order.begin() && time < after[-1]->end ? after[-1] : nullptr;
}

}  // namespace torchprof

#include "report/prepare/span_limits.h"

#include <fmt/core.h>

#include "report/prepare/nesting.h"

namespace torchprof {
namespace {

constexpr uint32_t kLevelsKept = 500;  // this many outermost levels, and as many innermost
constexpr uint32_t kMaxLanes = 10'000;

// A cheap check, so that shallow tracks skip the per-span tables of drop_middle_levels().
bool is_too_deep(const std::vector<Span>& spans) {
  std::vector<uint32_t> open;
  for (uint32_t i = 0; i < spans.size() && open.size() <= size_t{2} * kLevelsKept; ++i) {
    while (!open.empty() && open.back() != spans[i].parent) open.pop_back();
    open.push_back(i);
  }
  return open.size() > size_t{2} * kLevelsKept;
}

// Returns the number of spans dropped.
size_t drop_middle_levels(std::vector<Span>& spans) {
  if (!is_too_deep(spans)) return 0;
  std::vector<uint32_t> above(spans.size());
  std::vector<uint32_t> below(spans.size());
  for (size_t i = 0; i < spans.size(); ++i) {
    if (spans[i].parent != kNoParent) above[i] = above[spans[i].parent] + 1;
  }
  for (size_t i = spans.size(); i-- > 0;) {
    if (spans[i].parent != kNoParent) below[spans[i].parent] = std::max(below[spans[i].parent], below[i] + 1);
  }
  const size_t dropped = std::erase_if(spans, [&](const Span& span) {
    return std::min(above[&span - spans.data()], below[&span - spans.data()]) >= kLevelsKept;
  });
  set_parents(spans);
  return dropped;
}

}  // namespace

void limit_spans(Process& process, std::vector<std::string>& notices) {
  size_t deep = 0;
  size_t wide = 0;
  for (Track& track : process.tracks) {
    if (track.lane == 0) deep += drop_middle_levels(track.spans);
    if (track.lane > kMaxLanes) wide += track.spans.size();
  }
  std::erase_if(process.tracks, [](const Track& track) { return track.lane > kMaxLanes; });
  if (deep != 0) {
    notices.push_back(
        fmt::format("Spans of process {} nest more than {} deep, as when ranges are never closed. {} from "
                    "the middle levels are left out, and their self time is added to the enclosing span.",
                    process.pid, 2 * kLevelsKept, deep));
  }
  if (wide != 0) {
    notices.push_back(fmt::format(
        "More than {} spans of one thread of process {} overlap. {} are left out, so totals are too low.",
        kMaxLanes, process.pid, wide));
  }
}

}  // namespace torchprof

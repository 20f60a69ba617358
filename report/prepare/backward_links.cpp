#include "report/prepare/backward_links.h"

#include <tuple>

#include "collector/base/large_vector.h"

namespace torchprof {
namespace {

struct NumberedSpan {
  uint32_t autograd_thread;
  int64_t sequence_number;
  Nanos start;
  SpanPlace place;

  [[nodiscard]] auto node() const { return std::pair(autograd_thread, sequence_number); }
};

// The engine's evaluate_function span has the same number as the node's own span inside it.
bool only_wraps_a_node(const std::vector<Span>& spans, uint32_t index) {
  const Span& span = spans[index];
  for (size_t i = index + 1; i < spans.size() && spans[i].start < span.end; ++i) {
    if (spans[i].parent == index && spans[i].backward && spans[i].sequence_number == span.sequence_number)
      return true;
  }
  return false;
}

}  // namespace

void link_backward_spans(Process& process) {
  process.links.clear();
  size_t max_count = 0;
  for (const Track& track : process.tracks)
    max_count +=
        std::ranges::count_if(track.spans, [](const Span& span) { return span.sequence_number >= 0; });
  std::vector<NumberedSpan> numbered;
  reserve_large(numbered, max_count);
  for (uint32_t track = 0; track < process.tracks.size(); ++track) {
    const std::vector<Span>& spans = process.tracks[track].spans;
    for (uint32_t i = 0; i < spans.size(); ++i) {
      if (spans[i].sequence_number < 0 || (spans[i].backward && only_wraps_a_node(spans, i))) continue;
      numbered.push_back({spans[i].autograd_thread, spans[i].sequence_number, spans[i].start, {track, i}});
    }
  }
  std::ranges::stable_sort(numbered, {},
                           [](const NumberedSpan& span) { return std::pair(span.node(), span.start); });
  // Operators see the number of the next node, so the last forward operator with a number created that node.
  const NumberedSpan* forward = nullptr;
  for (const NumberedSpan& next : numbered) {
    if (!process.span(next.place).backward) {
      forward = &next;
    } else if (forward != nullptr && forward->node() == next.node()) {
      process.links.push_back({forward->place, next.place});
    }
  }
}

}  // namespace torchprof

#include "report/attribute/sample_spans.h"

namespace torchprof {
namespace {

constexpr size_t kMaxFrames = 64;

std::vector<FrameIndex> shown_frames(const Stacks& stacks, StackIndex stack) {
  std::vector<FrameIndex> frames;
  for (; stack != StackIndex::kNone && frames.size() < kMaxFrames; stack = stacks[stack].caller) {
    if (frames.empty() || stacks[stacks[stack].frame].users) frames.push_back(stacks[stack].frame);
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace

std::vector<SampleSpan> sample_spans(const Stacks& stacks, const SampledThread& thread,
                                     const IntervalSet& time) {
  std::vector<SampleSpan> spans;
  std::vector<size_t> open;
  Nanos until = Nanos::min();
  for (const Sample& sample : thread.samples) {
    if (!sample.is_exact() || sample.start < until || !touches(time, sample)) continue;
    const std::vector<FrameIndex> frames = shown_frames(stacks, sample.stack);
    for (const Interval& part : intersect({sample}, time)) {
      size_t depth = 0;
      while (part.start == until && depth < std::min(open.size(), frames.size()) &&
             spans[open[depth]].frame == frames[depth])
        spans[open[depth++]].end = part.end;
      open.resize(depth);
      for (; depth < frames.size(); ++depth) {
        open.push_back(spans.size());
        spans.push_back({part, frames[depth]});
      }
      until = part.end;
    }
  }
  return spans;
}

std::vector<Collections> collection_spans(const SampledProcess& process, int64_t tid,
                                          const IntervalSet& time) {
  std::vector<Collections> spans;
  std::ranges::copy_if(process.collections, std::back_inserter(spans), [&](const Collections& each) {
    return each.tid == tid && each.count == 1 && covers(time, each);
  });
  return spans;
}

}  // namespace torchprof

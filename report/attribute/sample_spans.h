// Turns a thread's samples into nested spans, for the timeline and the trace. A span lasts for as long as
// consecutive samples have its frame, so its edges are only as exact as the sampling period.
#pragma once

#include "report/model/samples.h"

namespace torchprof {

struct SampleSpan : Interval {
  FrameIndex frame{};
};

// Covers `time` only. The spans are of the user's frames, other packages' frames and the innermost frame.
// They are sorted by start time, with parents before their children.
std::vector<SampleSpan> sample_spans(const Stacks& stacks, const SampledThread& thread,
                                     const IntervalSet& time);

// The collections on one thread that are in `time`, and whose own times are known.
std::vector<Collections> collection_spans(const SampledProcess& process, int64_t tid,
                                          const IntervalSet& time);

}  // namespace torchprof

#include "report/model/samples.h"

#include "report/io/readable.h"

namespace torchprof {

Nanos SampledThread::time_within(const IntervalSet& set, const Sample& sample) const {
  Nanos inside = length_within(set, sample);
  Nanos whole = sample.length();
  if (sample.background && inside > Nanos() && inside < whole) {
    const IntervalSet free = subtract({sample}, foreground);
    inside = sum_of(free, [&](const Interval& part) { return length_within(set, part); });
    whole = total_length(free);
  }
  return std::chrono::duration_cast<Nanos>(sample.time * share_of(inside, whole));
}

const SampledThread* SampledProcess::thread(int64_t tid) const {
  const auto found = std::ranges::find(threads, tid, &SampledThread::tid);
  return found == threads.end() ? nullptr : &*found;
}

const SampledProcess* Samples::of(int64_t pid) const {
  const auto found = std::ranges::find(processes, pid, &SampledProcess::pid);
  return found == processes.end() ? nullptr : &*found;
}

const SampledProcess* Samples::main() const {
  const auto found = std::ranges::find_if(processes, &SampledProcess::is_main);
  return found == processes.end() ? nullptr : &*found;
}

}  // namespace torchprof

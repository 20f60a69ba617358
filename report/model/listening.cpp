#include "report/model/listening.h"

namespace torchprof {
namespace {

bool is_library_frame(const Frame& frame, std::string_view file, std::string_view function) {
  return !frame.is_own() && frame.file.ends_with(file) && frame.function.ends_with(function);
}

}  // namespace

bool listens(const Stacks& stacks, StackIndex innermost, bool trains) {
  const auto has_frame = [&](std::string_view file, std::string_view function) {
    for (StackIndex stack = innermost; stack != StackIndex::kNone; stack = stacks[stack].caller) {
      if (is_library_frame(stacks[stacks[stack].frame], file, function)) return true;
    }
    return false;
  };
  const Frame& leaf = stacks[stacks[innermost].frame];
  if (is_library_frame(leaf, "/selectors.py", "select")) {
    const Frame& caller = stacks[stacks[stacks[innermost].caller].frame];
    const bool in_loop = is_library_frame(caller, "/asyncio/base_events.py", "_run_once") ||
                         is_library_frame(caller, "/socketserver.py", "serve_forever");
    return in_loop && (!trains || has_frame("/ipykernel/kernelapp.py", "start"));
  }
  // uvloop's event loop has no Python frame of its own.
  return !trains && (is_library_frame(leaf, "/socket.py", "accept") ||
                     is_library_frame(leaf, "/asyncio/runners.py", "run") ||
                     has_frame("/grpc/_server.py", "wait_for_termination"));
}

IntervalSet time_between_cells(const Profile& profile) {
  const SampledProcess* process = profile.samples.main();
  const SampledThread* thread = process != nullptr ? process->thread(process->pid) : nullptr;
  if (thread == nullptr) return {};
  std::vector<Interval> found;
  for (const Sample& sample : thread->samples) {
    // In a long run, a wait is one of the sums for its step, and fills nearly all of its interval.
    if (sample.time * 10 >= sample.length() * 9 && listens(profile.samples.stacks, sample.stack, true))
      found.push_back(sample);
  }
  return unite(std::move(found));
}

// Some schedulers poll for work, so the samples cannot tell. But a sequence that is being decoded never waits
// for a request, and so only a long gap before a prefill is such a wait.
IntervalSet time_without_batches(const Profile& profile) {
  constexpr int kLongGapRatio = 3;
  const std::vector<Step>& steps = profile.loop.steps;
  if (profile.loop.server.empty() || steps.empty()) return {};
  std::vector<Nanos> gaps = {Nanos()};
  for (size_t i = 1; i < steps.size(); ++i) gaps.push_back(steps[i].start - steps[i - 1].end);
  std::ranges::sort(gaps);
  std::vector<Interval> waits;
  for (size_t i = 1; i < steps.size(); ++i) {
    const Interval gap{steps[i - 1].end, steps[i].start};
    const bool decodes = steps[i].batch != nullptr && steps[i].batch->decode_tokens > 0;
    if (!decodes && steps[i - 1].index + 1 == steps[i].index &&
        gap.length() > gaps[gaps.size() / 2] * kLongGapRatio)
      waits.push_back(gap);
  }
  Nanos last = steps.back().end;
  each_span(profile.main(), [&](const Span& span) { last = std::max(last, span.end); });
  waits.push_back({last, profile.life.end});
  return unite(std::move(waits));
}

}  // namespace torchprof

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

}  // namespace torchprof

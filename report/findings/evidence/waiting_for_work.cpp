#include "report/findings/evidence/waiting_for_work.h"

namespace torchprof {
namespace {

bool is_library_frame(const Frame& frame, std::string_view file, std::string_view function) {
  return !frame.is_own() && frame.file.ends_with(file) && frame.function.ends_with(function);
}

// A job that trains may also wait in an event loop or for a connection, but only a notebook does so for lack
// of work.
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

}  // namespace

Nanos time_waiting_for_work(const RuleContext& context, const Interval& time) {
  const SampledProcess* process = context.profile.samples.main();
  if (process == nullptr) return {};
  const RunPhases& phases = context.phases;
  const Stacks& stacks = phases.stacks();
  Nanos listening{};
  Nanos busiest{};
  for (const SampledThread& thread : process->threads) {
    Nanos busy{};
    RunPhases::each_sample(&thread, {time}, [&](const Sample& sample, Nanos spent) {
      if (thread.tid == process->pid) {
        listening += listens(stacks, sample.stack, phases.trains()) ? spent : Nanos();
      } else if (phases.roles()[sample].in_model ||
                 (stacks[stacks.own_frame(sample.stack)].is_own() && !phases.roles().is_idle(sample))) {
        busy += spent;
      }
    });
    busiest = std::max(busiest, busy);
  }
  return std::max(listening - busiest, Nanos());
}

}  // namespace torchprof

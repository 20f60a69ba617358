#include "report/steps/module_steps.h"

namespace torchprof {
namespace {

constexpr size_t kMinCalls = 3;
constexpr size_t kMinModuleShare = 3;  // the module must contain at least 1 in this many operators

struct Candidate {
  std::string type;
  size_t operators = 0;
  std::vector<std::pair<Interval, bool>> segments;  // each with its ModuleCall::called_again flag
};

// If enough calls have a recorded end, `called_again` means a loop inside one call, so merge the segments.
std::vector<Interval> calls_of(const Candidate& module) {
  const auto seen = std::ranges::count(module.segments, false, &std::pair<Interval, bool>::second);
  std::vector<Interval> calls;
  for (const auto& [time, called_again] : module.segments) {
    if (called_again && static_cast<size_t>(seen) >= kMinCalls && !calls.empty()) {
      calls.back().end = time.end;
    } else {
      calls.push_back(time);
    }
  }
  return calls;
}

}  // namespace

Loop steps_from_modules(std::span<const ModuleCall> calls, int64_t tid,
                        const std::vector<const Span*>& operators, const IntervalSet& intact) {
  std::vector<ModuleCall> own;
  std::ranges::copy_if(calls, std::back_inserter(own),
                       [tid](const ModuleCall& call) { return call.tid == tid; });
  std::ranges::sort(own, {}, &ModuleCall::time);
  const auto first_from = [&](Nanos time) {
    return std::ranges::lower_bound(operators, time, {}, &Span::start);
  };
  std::map<uint64_t, Candidate> modules;
  for (size_t i = 0; i < own.size(); ++i) {
    const auto first = first_from(own[i].time);
    const auto after = i + 1 < own.size() ? first_from(own[i + 1].time) : operators.end();
    if (own[i].module == 0 || first == after) continue;
    Candidate& module = modules[own[i].module];
    module.type = own[i].type;
    module.operators += static_cast<size_t>(after - first);
    module.segments.emplace_back(Interval{(*first)->start, (*(after - 1))->end}, own[i].called_again);
  }
  const auto best =
      std::ranges::max_element(modules, {}, [](const auto& entry) { return entry.second.operators; });
  if (best == modules.end() || best->second.operators * kMinModuleShare < operators.size()) return {};
  Loop loop{StepSource::kModuleCall, best->second.type};
  for (const Interval& call : calls_of(best->second)) {
    if (covers(intact, call)) loop.steps.push_back({call, std::ssize(loop.steps), tid});
  }
  return loop.steps.size() >= kMinCalls ? loop : Loop();
}

}  // namespace torchprof

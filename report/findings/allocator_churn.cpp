// Finds a loop that asks the driver for memory in every step, which PyTorch's caching allocator exists to
// avoid.
#include <algorithm>
#include <set>

#include "report/findings/evidence/device_evidence.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"
#include "report/model/kernel_names.h"
#include "report/replay/task_origin.h"

namespace torchprof::rules::allocator_churn {
namespace {

constexpr double kMinShare = 0.05;

struct CallTotals {
  size_t count = 0;
  Nanos time{};
  size_t longest = 0;  // a task
};

bool frees(std::string_view call) { return contains_any(call, std::array{"Free", "Unmap", "Release"}); }

std::string_view fix_for(std::string_view call, bool is_in_operator) {
  if (contains_any(call, std::array{"Host"}))
    return "Pin one buffer before the loop and reuse it, or leave the pinning to "
           "DataLoader(pin_memory=True).";
  if (frees(call) && !is_in_operator)
    return "Take torch.cuda.empty_cache() out of the loop. PyTorch reuses its cached memory by itself.";
  return "The allocator's cache does not fit the sizes that the loop asks for. Set "
         "PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True, pad the inputs to a few sizes, or use a smaller "
         "batch.";
}

}  // namespace

Findings find(const RuleContext& context) {
  const Replay& replay = context.replay;
  const std::vector<Task>& tasks = replay.graph().tasks;
  const Names& names = context.profile.names;
  const std::vector<const Step*> steps = steps_in_time_order(context.profile.loop);
  std::map<NameIndex, CallTotals> by_name;
  std::set<const Step*> seen_in;
  for (size_t i = 0; i < tasks.size(); ++i) {
    if (tasks[i].kind != TaskKind::kAllocation) continue;
    CallTotals& totals =
        by_name.try_emplace(replay.source_of(i).call->call->name, CallTotals{.longest = i}).first->second;
    ++totals.count;
    totals.time += tasks[i].recorded.length();
    if (tasks[i].recorded.length() > tasks[totals.longest].recorded.length()) totals.longest = i;
    seen_in.insert(step_at(steps, tasks[i].recorded.start));
  }
  // A cache that is still filling allocates in the first steps only.
  if (seen_in.size() < 2 || 2 * seen_in.size() <= replay.steps().rows.size() || !replay.has_steps())
    return {};

  Finding finding;
  const Edit fix = [](Scenario& scenario) {
    const std::vector<Task>& all = scenario.replay().graph().tasks;
    for (size_t i = 0; i < all.size(); ++i) {
      if (all[i].kind == TaskKind::kAllocation) scenario.timing().tasks[i] = {.waits = false};
    }
  };
  predict(context, fix, kMinShare, finding);
  std::vector<std::pair<NameIndex, CallTotals>> calls(by_name.begin(), by_name.end());
  // What is freed must be allocated again, so a free is the cause.
  keep_largest(calls, 3, [&](const auto& entry) {
    return std::pair(frees(names[entry.first].text), entry.second.time);
  });
  finding.title = fmt::format("The loop gets its memory from the driver anew in each step, which costs {}.",
                              readable_gain(context, finding));
  for (const auto& [name, totals] : calls) {
    add_evidence(finding, "The host spends {} a step in {} of {}.",
                 readable_time(replay.per_step(totals.time)),
                 counted(std::max<int64_t>(count_per_step(context, totals.count), 1), "call"),
                 readable_name(names[name].text));
  }
  const size_t task = calls.front().second.longest;
  const TaskOrigin origin = origin_of_task(replay, task);
  const CudaCall& call = *replay.source_of(task).call->call;
  if (origin.users_line != nullptr) finding.line = *origin.own_line;
  finding.location = {context.profile.main().pid, call.tid, call};
  finding.fix = fix_for(names[call.name].text, origin.operator_name.has_value());
  return {finding};
}

}  // namespace torchprof::rules::allocator_churn

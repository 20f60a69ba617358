#include "report/pipeline/prediction.h"

#include "report/findings/findings.h"
#include "report/findings/plan.h"
#include "report/replay/scenario.h"

namespace torchprof {
namespace {

ReplayFigures describe_replay(const Replay& replay) {
  ReplayFigures figures{.steps = std::ssize(replay.steps().rows),
                        .recorded = replay.steps().recorded_step,
                        .replayed = replay.replayed_step(),
                        .is_trusted = replay.is_trusted(),
                        .step = replay.step(),
                        .limit = std::string(limit_of(replay.graph(), replay.timing()))};
  if (!replay.is_trusted() ||
      std::ranges::count(replay.graph().tasks, TaskKind::kCommunication, &Task::kind) == 0)
    return figures;
  const auto gain_without = [&](bool host_too) {
    return replay.gain([=](Scenario& scenario) {
      scenario.scale_tasks(
          [=](const Task& task, const TaskSource& /*source*/) {
            return task.kind == TaskKind::kCommunication || (host_too && task.on_host());
          },
          0);
      if (host_too) scenario.timing().stall = scenario.timing().data_period = {};
    });
  };
  figures.gain_without_communication = gain_without(false);
  figures.gain_with_only_compute = gain_without(true);
  return figures;
}

}  // namespace

void add_predictions(const Attribution& attribution, const Replay& replay, const FixVisitor& visit,
                     RankSummary& rank) {
  rank.gap_between_steps = replay.steps().gap;
  if (!replay.steps().rows.empty()) {
    rank.replay = describe_replay(replay);
    rank.critical_path = find_critical_path(replay, rank.own_cost.in_mean.value_or(Nanos()));
  }
  rank.findings = examine_rank(replay.profile(), attribution, rank, replay);
  rank.plan = make_plan(replay, rank.findings);
  if (visit) visit(replay, rank.findings);
  std::erase_if(rank.findings, [](const Finding& finding) { return finding.is_minor; });
  for (Finding& finding : rank.findings) finding.edit = nullptr;
}

}  // namespace torchprof

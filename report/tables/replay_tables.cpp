// The tables that come from replaying a step: the replay's accuracy, the critical path and the plan.
#include "report/tables/table.h"

namespace torchprof {
namespace {

void write_line_of(RowWriter& out, const std::optional<Frame>& line) {
  const Frame frame = line.value_or(Frame());
  out.field("file", if_known(frame.file));
  out.field("line", known_if(frame.line > 0, frame.line));
}

void each_replay(const RankSummary& rank, const RowVisitor& visit) {
  if (!rank.replay) return;
  visit([&, replay = *rank.replay](RowWriter& out) {
    out.field("rank", rank.rank);
    out.field("steps", replay.steps);
    out.field("recorded_step_us", replay.recorded);
    out.field("replayed_step_us", replay.replayed);
    out.field("trusted", replay.is_trusted);
    out.field("step_us", replay.step);
    out.field("limit", replay.limit);
  });
}

void write_path_row(RowWriter& out, const RankSummary& /*rank*/, const PathRow& row) {
  out.field("kind", kPathKindNames.at(static_cast<size_t>(row.kind)));
  out.field("name", row.name);
  out.field("operator", if_known(row.operator_name));
  write_line_of(out, row.line);
  out.field("step_us", row.time);
}

void write_plan_step(RowWriter& out, const RankSummary& /*rank*/, const PlanStep& step) {
  out.field("id", step.id);
  out.field("reported", step.is_reported);
  out.field("fix", step.fix);
  write_line_of(out, step.line);
  out.field("predicted_step_us", step.step);
  out.field("low_step_us", step.least);
  out.field("high_step_us", step.most);
  out.field("limit", step.limit);
}

}  // namespace

RankTables replay_tables() {
  return {{"replays", each_replay},
          table("critical_path", write_path_row, &RankSummary::critical_path, &CriticalPath::rows),
          table("plan", write_plan_step, &RankSummary::plan)};
}

}  // namespace torchprof

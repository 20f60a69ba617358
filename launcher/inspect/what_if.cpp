// `torchprof what-if` replays a step with some changes, each alone and all together.
#include "report/pipeline/what_if.h"

#include <fmt/ranges.h>

#include "launcher/cli/messages.h"
#include "launcher/inspect/commands.h"
#include "launcher/runs/open_input.h"
#include "report/findings/findings.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

std::vector<ChosenChange> parse_changes(const InspectOptions& options) {
  std::vector<ChosenChange> changes;
  const std::vector<std::string_view> ids = finding_ids();
  for (const std::string& id : options.fixes) {
    if (std::ranges::count(ids, id) == 0)
      throw UsageError(fmt::format("--fix cannot be '{}'; it takes one of {}", id, fmt::join(ids, ", ")));
    if (std::ranges::count(changes, id, &ChosenChange::name) == 0) changes.push_back({id});
  }
  for (const std::string& text : options.scalings) {
    try {
      changes.push_back({valid_utf8(text), parse_scaling(text)});
    } catch (const std::invalid_argument& error) {
      throw UsageError(error.what());
    }
  }
  return changes;
}

Row row_of(const std::string& name, Nanos before, Nanos after) {
  return {after, before - after, Share{share_of(before - after, before)}, name};
}

}  // namespace

void what_if(const InspectOptions& options, Query& query, Output& output) {
  const std::vector<ChosenChange> changes = parse_changes(options);
  const Source source = open_input(options.paths);
  const Prediction prediction = predict_changes(source, with_environment(source.settings), changes,
                                                [&](int rank) { return query.wants_rank(rank); });
  for (const std::string& notice : prediction.notices) query.add_notice(notice);
  if (!prediction.failure.empty()) throw NoMatch(prediction.failure);

  const Nanos step = prediction.step;
  const std::string range =
      readable_time(prediction.least) != readable_time(prediction.most)
          ? fmt::format(" (from {} to {})", readable_time(prediction.least), readable_time(prediction.most))
          : "";
  Table table{.key = "changes",
              .title = fmt::format(
                  "{} takes {}{}. With these changes it would take {}{}, and its largest part would be {}.",
                  prediction.has_steps ? "A step" : "There are no steps. The run after its start-up",
                  readable_time(step), source.is_recording ? " without the profiler" : "",
                  readable_time(prediction.together), range, prediction.limit),
              .columns = {{"predicted_step_us", "predicted"},
                          {"saved_us", "saved"},
                          {"share", "share"},
                          {"change", "change"}}};
  std::vector<Row> rows;
  for (size_t i = 0; i < changes.size(); ++i)
    rows.push_back(row_of(changes[i].name, step, prediction.alone[i]));
  if (changes.size() != 1)
    rows.push_back(row_of(changes.empty() ? "none" : "all together", step, prediction.together));
  table.set_rows(std::move(rows));
  output.write(
      {table},
      json_members({{"step_us"}, {"predicted_step_us"}, {"low_step_us"}, {"high_step_us"}, {"limit"}},
                   {step, prediction.together, prediction.least, prediction.most, prediction.limit}));
}

}  // namespace torchprof::inspector

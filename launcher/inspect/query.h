// Applies --rank, --step and --window to the input, and visits each selected rank with only one rank in
// memory at a time. If the filters match nothing, the error lists the ranks, steps or ranges that do exist.
#pragma once

#include <set>
#include <stdexcept>

#include "launcher/export/schema.h"
#include "launcher/inspect/inspect.h"
#include "report/attribute/selection.h"
#include "report/model/source.h"

namespace torchprof::inspector {

// Names to suggest when nothing matches, each with its total time.
using Candidates = std::map<std::string, Nanos>;

struct NoMatch : std::runtime_error {
  using std::runtime_error::runtime_error;
  // Fills `suggestions` with the candidates that took the most time.
  NoMatch(const std::string& message, const Candidates& candidates);

  std::vector<std::string> suggestions;
};

class Query {
 public:
  using Visit = std::function<void(const Selection&)>;

  // Checks the filters' syntax. The input is not read until each_rank().
  explicit Query(const InspectOptions& options);

  // Lets --step also select steps that were timed but not recorded in full.
  void accept_unrecorded_steps() { needs_recorded_steps_ = false; }
  // Restricts the query to one rank. Returns false if --rank excludes that rank.
  bool narrow_to_rank(int rank);
  // Visits, in order, each rank in which the filters select something. Throws NoMatch if there is none.
  void each_rank(const Visit& visit);

  // Writes the selected ranks' rows of some tables, in place of each_rank(). Throws NoMatch if there is no
  // such rank.
  void export_to(TableSink& sink, const std::set<TableId>& tables);

  [[nodiscard]] bool wants_rank(int rank) const { return ranks_.contains(rank); }
  [[nodiscard]] bool is_filtered() const { return steps_ || !options_.window.empty(); }
  // The current rank's steps that --step selects, recorded or not. Without --step, all of the rank's steps.
  [[nodiscard]] const std::vector<const Step*>& steps() const { return rank_steps_; }
  [[nodiscard]] Nanos started() const { return source_.started; }
  [[nodiscard]] bool has_several_ranks() const { return visited_.size() > 1; }
  // Describes what was visited, such as "rank 0, steps 3-5, inside forward".
  [[nodiscard]] std::string scope() const;
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }
  void add_notice(const std::string& notice);

 private:
  void load_wanted_ranks(const Visit& visit);
  void select(const Profile& profile, const Visit& visit);
  bool window_matches(const Selection& selection, const std::optional<IntervalSet>& step_time);
  void note_gaps_in_gpu_data(const Selection& selection, const IntervalSet& captured);
  [[noreturn]] void throw_no_match();

  const InspectOptions& options_;
  RankSet ranks_;
  std::string ranks_text_;
  std::optional<RankSet> steps_;  // --step has the same syntax as --rank
  bool needs_recorded_steps_ = true;
  Source source_;
  std::vector<const Step*> rank_steps_;
  std::vector<std::string> notices_;

  std::set<int64_t> wanted_;  // the loaded ranks that --rank allows
  std::set<int64_t> visited_;
  std::set<int64_t> all_steps_;
  std::set<int64_t> recorded_steps_;
  std::set<int64_t> chosen_steps_;
  Candidates ranges_;  // to suggest if --window matches nothing
};

}  // namespace torchprof::inspector

// Takes a question through the ranks that it is about, with one in memory at a time, and says what exists
// when a filter matches nothing.
#pragma once

#include <set>
#include <stdexcept>

#include "launcher/inspect/inspect.h"
#include "report/attribute/selection.h"
#include "report/model/source.h"

namespace torchprof::inspector {

// Names, and the time that each took.
using Candidates = std::map<std::string, Nanos>;

struct NoMatch : std::runtime_error {
  using std::runtime_error::runtime_error;
  // Lists the longest of the candidates.
  NoMatch(const std::string& sentence, const Candidates& candidates);

  std::vector<std::string> existing;
};

class Inquiry {
 public:
  // Checks the filters, and reads nothing yet.
  explicit Inquiry(const InspectOptions& options);

  // For a question that step times alone can answer.
  void accept_unrecorded_steps() { needs_recorded_steps_ = false; }
  // Returns false if --rank excludes it.
  bool narrow_to_rank(int rank);
  // Visits the ranks that the filters leave something of, in order. Throws NoMatch if there is none.
  void each_rank(const std::function<void(const Selection&)>& visit);

  [[nodiscard]] bool wants_rank(int rank) const { return ranks_.contains(rank); }
  [[nodiscard]] bool is_filtered() const { return steps_ || !options_.window.empty(); }
  // The chosen steps of the rank that is being visited, recorded or not. Without --step, all of its steps.
  [[nodiscard]] const std::vector<const Step*>& steps() const { return rank_steps_; }
  [[nodiscard]] Nanos started() const { return source_.started; }
  [[nodiscard]] bool has_several_ranks() const { return visited_.size() > 1; }
  // What was visited: "rank 0, steps 3-5, inside forward".
  [[nodiscard]] std::string scope() const;
  [[nodiscard]] const std::vector<std::string>& notices() const { return notices_; }
  void add_notice(const std::string& notice);

 private:
  using Visit = std::function<void(const Selection&)>;
  void load_wanted_ranks(const Visit& visit);
  void select(const Profile& profile, const Visit& visit);
  bool finds_window(const Selection& selection, const std::optional<IntervalSet>& step_time);
  void note_gaps_in_gpu_data(const Selection& selection, const IntervalSet& captured);
  [[noreturn]] void explain_no_match();

  const InspectOptions& options_;
  RankSet ranks_;
  std::string ranks_text_;
  std::optional<RankSet> steps_;
  bool needs_recorded_steps_ = true;
  Source source_;
  std::vector<const Step*> rank_steps_;
  std::vector<std::string> notices_;

  std::map<size_t, int> loaded_;  // ranks, by their position in the source
  std::set<int64_t> wanted_;      // those of them that --rank allows
  std::set<int64_t> visited_;
  std::set<int64_t> all_steps_;
  std::set<int64_t> recorded_steps_;
  std::set<int64_t> chosen_steps_;
  Candidates ranges_;
};

}  // namespace torchprof::inspector

#include "report/pipeline/what_if.h"

#include <algorithm>
#include <set>

#include "report/io/readable.h"
#include "report/pipeline/pipeline.h"
#include "report/ranks/rank_comparison.h"
#include "report/replay/joint_replay.h"
#include "report/replay/simulate.h"

namespace torchprof {
namespace {

// The graphs of more ranks than this would take too much memory, so each is replayed alone.
constexpr size_t kMaxJoinedRanks = 64;

// The timings that each rank is replayed with. One for each change alone follows them.
enum Variant : uint8_t { kUnchanged, kLikely, kBest, kWorst, kFirstAlone };

struct ReplayedRank {
  Graph graph;
  std::vector<int64_t> steps;
  std::vector<Timing> timings;
  std::vector<Nanos> step_times;
  std::string limit;
};

class Predictor {
 public:
  Predictor(const std::vector<ChosenChange>& changes, bool joins)
      : changes_(changes), joins_(joins), applies_(changes.size()) {}

  void add_rank(const Replay& replay, const std::vector<Finding>& findings, bool is_changed) {
    ReplayedRank& rank = ranks_.emplace_back();
    if (replay.step() <= Nanos()) return;
    if (!replay.is_trusted()) {
      result_.failure =
          fmt::format("the replay of rank {} takes {} for steps that took {}, so it cannot predict them",
                      replay.profile().rank, readable_time(replay.replayed_step()),
                      readable_time(replay.steps().recorded_step));
    }
    if (result_.step == Nanos())
      std::tie(result_.step, result_.has_steps) = std::pair(replay.step(), replay.has_steps());
    has_changed_rank_ |= is_changed;
    std::vector<Edit> all;
    std::vector<std::vector<Edit>> alone(changes_.size());
    const auto add = [&](size_t change, const Edit& edit) {
      all.push_back(alone[change].emplace_back(edit));
      applies_[change] = true;
    };
    for (const Finding& finding : findings) {
      if (finding.edit) replayed_titles_.insert(finding.title);
      const auto change = std::ranges::find(changes_, finding.id, &ChosenChange::name);
      if (is_changed && finding.edit && change != changes_.end())
        add(change - changes_.begin(), finding.edit);
    }
    for (size_t i = 0; is_changed && i < changes_.size(); ++i) {
      const std::optional<Scaling>& scaling = changes_[i].scaling;
      if (const std::optional<Edit> edit = scaling ? edit_for(*scaling, replay) : std::nullopt) add(i, *edit);
    }
    rank.timings = {replay.timing(), replay.edited(all), replay.edited(all, Outlook::kBest),
                    replay.edited(all, Outlook::kWorst)};
    for (const std::vector<Edit>& edits : alone) rank.timings.push_back(replay.edited(edits));
    rank.step_times =
        transformed(rank.timings, [&](const Timing& timing) { return step_time(replay.graph(), timing); });
    rank.limit = limit_of(replay.graph(), rank.timings[kLikely]);
    rank.steps = transformed(replay.steps().rows, &StepRow::index);
    if (joins_) {
      rank.graph = replay.graph();
    } else {
      rank.timings = {};
    }
  }

  Prediction finish(Summary& summary) {
    if (result_.step == Nanos()) return {.failure = "nothing was recorded that could be replayed"};
    if (!has_changed_rank_) return {.failure = "none of the ranks that --rank names has anything to replay"};
    if (joins_) match_collectives(summary);
    if (collectives_.empty() && !summary.comparison->kinds.empty() && summary.ranks.size() > 1)
      result_.notices.emplace_back(
          "each rank was replayed alone, so its collectives keep the waits that were recorded");
    const Nanos unchanged = job_step(kUnchanged);
    const auto predicted = [&](size_t variant, Nanos saved) {
      return std::max(scaled(result_.step, share_of(job_step(variant), unchanged)) - saved, Nanos());
    };
    Nanos saved_in_all{};
    for (size_t i = 0; i < changes_.size(); ++i) {
      const Nanos saved = changes_[i].scaling ? Nanos() : saving_without_edit(summary, i);
      if (!applies_[i] && changes_[i].scaling)
        result_.failure = fmt::format("nothing in the replayed steps matches --scale {}", changes_[i].name);
      result_.alone.push_back(predicted(kFirstAlone + i, saved));
      saved_in_all += saved;
    }
    result_.together = predicted(kLikely, saved_in_all);
    std::tie(result_.least, result_.most) =
        std::minmax({predicted(kBest, saved_in_all), result_.together, predicted(kWorst, saved_in_all)});
    result_.limit = std::ranges::max_element(ranks_, {}, [](const ReplayedRank& rank) {
                      return step_of(rank, kLikely);
                    })->limit;
    return std::move(result_);
  }

 private:
  static Nanos step_of(const ReplayedRank& rank, size_t variant) {
    return rank.step_times.empty() ? Nanos() : rank.step_times[variant];
  }

  // A finding that compares ranks, or steps, has its saving from that comparison.
  Nanos saving_without_edit(const Summary& summary, size_t change) {
    const std::string& id = changes_[change].name;
    Nanos saved{};
    for (const Finding& finding : summary.findings) {
      if (finding.id != id || replayed_titles_.contains(finding.title)) continue;
      saved += finding.recoverable_per_step.value_or(Nanos());
      if (!finding.recoverable_per_step) {
        result_.notices.push_back(
            finding.recoverable ? fmt::format("{} costs {} in the whole run, and nothing in a usual step", id,
                                              readable_time(*finding.recoverable))
                                : fmt::format("what fixing {} would gain cannot be predicted", id));
      }
      applies_[change] = true;
    }
    if (!applies_[change])
      result_.notices.push_back(fmt::format("the job has nothing that fixing {} would change", id));
    return saved;
  }

  void match_collectives(Summary& summary) {
    if (std::ranges::any_of(ranks_, [&](const ReplayedRank& rank) {
          return rank.steps.empty() || rank.steps != ranks_.front().steps;
        }))
      return;
    std::map<std::tuple<int64_t, CollectiveKind, size_t>, std::vector<CollectiveMember>> by_call;
    for (size_t position = 0; position < ranks_.size(); ++position) {
      const std::vector<Task>& tasks = ranks_[position].graph.tasks;
      std::map<Nanos, size_t> by_end;
      for (size_t i = 0; i < tasks.size(); ++i) {
        if (tasks[i].kind == TaskKind::kCommunication || tasks[i].kind == TaskKind::kHostCommunication)
          by_end[tasks[i].recorded.end] = i;
      }
      RankCollectives& kept = *summary.ranks[position].collectives;
      for (const auto& [step, round] : kept.rounds) {
        for (const auto& [kind, calls] : round.compared ? calls_by_kind(kept, step) : CallsByKind()) {
          for (size_t i = 0; i < calls.size(); ++i) {
            if (const auto task = by_end.find(calls[i]->end); task != by_end.end())
              by_call[{step, *kind, i}].push_back({position, task->second});
          }
        }
      }
    }
    collectives_ = values_of(by_call);
    std::erase_if(collectives_, [](const auto& members) { return members.size() < 2; });
  }

  [[nodiscard]] Nanos job_step(size_t variant) const {
    if (collectives_.empty())
      return std::ranges::max(
          transformed(ranks_, [&](const ReplayedRank& rank) { return step_of(rank, variant); }));
    return joint_step_time(transformed(ranks_,
                                       [&](const ReplayedRank& rank) {
                                         return JoinedRank{&rank.graph, &rank.timings[variant]};
                                       }),
                           collectives_);
  }

  const std::vector<ChosenChange>& changes_;
  bool joins_;
  std::vector<bool> applies_;
  bool has_changed_rank_ = false;
  std::vector<ReplayedRank> ranks_;
  std::set<std::string> replayed_titles_;
  std::vector<std::vector<CollectiveMember>> collectives_;
  Prediction result_;
};

}  // namespace

Prediction predict_changes(const Source& source, const Settings& settings,
                           const std::vector<ChosenChange>& changes,
                           const std::function<bool(int)>& is_changed_rank) {
  Summary summary = start_summary(source, settings);
  Predictor predictor(changes, source.ranks.size() > 1 && source.ranks.size() <= kMaxJoinedRanks);
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    const Profile profile = load_with_folded_names(source, position);
    add_rank(profile, attribute(profile), Purpose::kComparison, summary,
             [&](const Replay& replay, const std::vector<Finding>& findings) {
               predictor.add_rank(replay, findings, is_changed_rank(profile.rank));
             });
    drop_tables(summary.ranks.back());
  }
  finish_summary(summary);
  return predictor.finish(summary);
}

}  // namespace torchprof

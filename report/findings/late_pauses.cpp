// Finds a line at which the ranks pause at different times. Ranks that run in lockstep all wait for each
// pause, so the job loses the sum of the pauses, even if a different rank is late in each step.
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"
#include "report/ranks/rank_comparison.h"

namespace torchprof::rules::late_pauses {
namespace {

constexpr double kMinShare = 0.1;
// If the ranks pause together, the time in which any of them pauses is about the same as each one's.
constexpr double kMinSpread = 1.5;
constexpr int64_t kMinPauses = 3;

struct SharedLine {
  std::vector<std::pair<const RankSummary*, const LoopLine*>> ranks;
  IntervalSet anyone;  // when any rank pauses there
  Nanos summed{};
};

bool runs_in_lockstep(const RankSummary& rank) {
  return rank.account.loop_steps > 0 && rank.collectives && !rank.collectives->kinds.empty();
}

Finding describe(const SharedLine& shared, Nanos delay) {
  const auto& [rank, line] =
      *std::ranges::max_element(shared.ranks, {}, [](const auto& each) { return each.second->time; });
  Finding finding{.rank = rank->rank, .line = line->line, .library = line->library};
  std::vector<int> numbers = transformed(shared.ranks, [](const auto& each) { return each.first->rank; });
  std::ranges::sort(numbers);
  finding.other_ranks = numbers;
  std::erase(finding.other_ranks, rank->rank);
  const std::string cost = set_loop_saving(*rank, delay, finding);
  const std::string_view what = line->is_collection ? "collect garbage" : "pause";
  finding.title =
      numbers.size() == 1
          ? fmt::format("Rank {} alone {}, and the other ranks wait for it for {}.", rank->rank,
                        line->is_collection ? "collects garbage" : "pauses", cost)
          : fmt::format("The ranks {} at different times, and wait for each other for {}.", what, cost);
  add_evidence(finding, "Rank {} pauses in {} at {}, for {} in all.", rank->rank,
               counted(line->paused_steps, "step"), readable_line(*line),
               readable_time(total_length(line->pauses)));
  if (numbers.size() > 1) {
    add_evidence(finding, "The same pause comes on {}. At least one of them is paused for {}.",
                 name_ranks(numbers), readable_time(total_length(shared.anyone)));
  }
  finding.fix = line->is_collection   ? "Call gc.disable(), and call gc.collect() on all ranks in the same "
                                        "step, once every few hundred steps."
                : numbers.size() == 1 ? "Move this line's work to a background thread, or do it less often."
                                      : "Remove this pause, or make all ranks take it in the same step.";
  return finding;
}

}  // namespace

Findings find(const Summary& summary) {
  std::map<std::pair<std::string, int>, SharedLine> lines;
  int64_t ranks = 0;
  for (const RankSummary& rank : summary.ranks) {
    if (!runs_in_lockstep(rank)) continue;
    ++ranks;
    for (const LoopLine& line : rank.account.loop_lines) {
      // A line whose time mostly comes in short pieces cannot be placed.
      if (total_length(line.pauses) * 2 < line.time || line.pauses.empty()) continue;
      SharedLine& shared =
          lines[line.is_collection ? std::pair(std::string(), 0) : std::pair(line.line.file, line.line.line)];
      shared.ranks.emplace_back(&rank, &line);
      std::ranges::copy(line.pauses, std::back_inserter(shared.anyone));
      shared.summed += total_length(line.pauses);
    }
  }
  Findings findings;
  for (auto& [place, shared] : lines) {
    const int64_t pauses = sum_of(shared.ranks, [](const auto& each) { return each.second->paused_steps; });
    shared.anyone = unite(std::move(shared.anyone));
    const RankSummary& rank = *shared.ranks.front().first;
    // Only each rank's first pauses are kept, so scale up to all of the line's time.
    const Nanos all = sum_of(shared.ranks, [](const auto& each) { return each.second->time; });
    const double overlap = share_of(total_length(shared.anyone), shared.summed);
    Nanos delay = scaled(all, overlap);
    if (rank.replay && rank.replay->gain_with_only_compute)
      delay = std::min(delay, *rank.replay->gain_with_only_compute * rank.account.loop_steps);
    if (pauses >= kMinPauses && overlap * static_cast<double>(ranks) >= kMinSpread &&
        delay >= kMinSampledCost && share_of_loop(rank.account, delay) >= kMinShare)
      findings.push_back(describe(shared, delay));
  }
  return findings;
}

}  // namespace torchprof::rules::late_pauses

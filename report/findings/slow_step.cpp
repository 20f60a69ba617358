// Finds steps that took far longer than other steps of the same kind.
#include <fmt/ranges.h>

#include "collector/recording/markers.h"
#include "report/findings/evidence/sampled_stall.h"
#include "report/findings/evidence/step_contrast.h"
#include "report/findings/rules.h"

namespace torchprof::rules::slow_step {
namespace {

constexpr size_t kMinSteps = 5;
constexpr int kMinRatio = 3;
constexpr std::chrono::milliseconds kMinExcess(100);
constexpr int kMinSpreads = 8;     // interquartile ranges
constexpr size_t kNeighbours = 5;  // on each side
// Recording slows a step, so recorded and unrecorded steps each get their own baseline given this many.
constexpr size_t kMinPeers = 8;
// Outliers are reported if they total this share of the loop, or if one lasts kStallRatio median steps.
constexpr double kMinShareOfLoop = 0.01;
constexpr int kStallRatio = 20;
// If more than one step in this many has a slow fetch, the loader is slow, which input-bound reports.
constexpr size_t kRareFetch = 20;
// A warm-up step is slow for many harmless reasons. The start of an epoch, or one routine garbage collection,
// is not worth a fix.
constexpr std::chrono::seconds kMinIfExpected(1);
constexpr size_t kMaxNamed = 5;

// `step` and `usual_step` are positions in the rank's list of steps.
struct Outlier {
  size_t step = 0;
  size_t usual_step = 0;
  Nanos median{};
  Nanos excess{};
};

class Peers {
 public:
  Peers(const std::vector<StepRow>& steps, std::vector<size_t> members) : members_(std::move(members)) {
    std::ranges::stable_sort(members_, {}, [&](size_t i) { return steps[i].length; });
    for (const size_t i : members_) lengths_.push_back(steps[i].time.length());
  }

  [[nodiscard]] size_t size() const { return members_.size(); }
  [[nodiscard]] size_t fastest() const { return members_.front(); }
  [[nodiscard]] size_t median_step() const { return members_[(size() - 1) / 2]; }
  [[nodiscard]] Nanos median() const { return percentile(lengths_, 50); }
  [[nodiscard]] Nanos spread() const { return percentile(lengths_, 75) - percentile(lengths_, 25); }

 private:
  std::vector<size_t> members_;
  std::vector<Nanos> lengths_;
};

// Starting and stopping GPU capture is profiler overhead. Isolated flight recorder steps have no such cost.
bool is_at_edge_of_capture(const RankSummary& rank, size_t position) {
  if (!rank.has_gpu_data) return false;
  const auto recorded = [&](size_t i) { return rank.steps[std::min(i, rank.steps.size() - 1)].recorded; };
  const bool before = recorded(position - 1);
  const bool own = recorded(position);
  const bool after = recorded(position + 1);
  return own ? before != after : before || after;
}

Nanos median_around(const std::vector<StepRow>& steps, const std::vector<size_t>& members, size_t at) {
  std::vector<Nanos> lengths;
  for (size_t i = at - std::min(at, kNeighbours); i < std::min(members.size(), at + kNeighbours + 1); ++i) {
    if (i != at) lengths.push_back(steps[members[i]].time.length());
  }
  return median(std::move(lengths));
}

// A step that has more tokens to process rightly takes longer. Returns 1 unless `step` has more than `usual`.
double share_of_tokens(const Step& usual, const Step& step) {
  if (usual.batch == nullptr || step.batch == nullptr || step.batch->tokens() <= usual.batch->tokens())
    return 1;
  return static_cast<double>(usual.batch->tokens()) / static_cast<double>(step.batch->tokens());
}

// `members` are the steps of one kind, in order.
std::vector<Outlier> find_outliers(const RuleContext& context, const std::vector<size_t>& members) {
  const Profile& profile = context.profile;
  const std::vector<Step>& steps = profile.loop.steps;
  const std::vector<StepRow>& rows = context.rank.steps;
  std::array<std::vector<size_t>, 2> by_recorded;
  for (const size_t i : members) by_recorded[rows[i].recorded ? 1 : 0].push_back(i);
  const Peers all(rows, members);
  const Peers timed(rows, by_recorded[0]);
  const Peers recorded(rows, by_recorded[1]);
  const IntervalSet compiling =
      unite({profile.main().compilations.begin(), profile.main().compilations.end()});
  std::vector<Outlier> outliers;
  // The first step of a kind is skipped as warm-up, unless warm-up steps were already excluded before it.
  const bool warmed_up =
      members.front() > 0 && rows[members.front() - 1].warmup && rows[members.front()].kind == 0;
  for (size_t at = warmed_up ? 0 : 1; at < members.size(); ++at) {
    const size_t i = members[at];
    const Peers& same_mode = rows[i].recorded ? recorded : timed;
    const Peers& peers = same_mode.size() >= kMinPeers ? same_mode : all;
    const Nanos median = peers.median();
    const auto stands_out = [&](Nanos length, Nanos usual) {
      return length >= usual * kMinRatio &&
             length - usual >= std::max<Nanos>(kMinExcess, peers.spread() * kMinSpreads);
    };
    const Nanos length = rows[i].time.length();
    if (!stands_out(length, median) ||
        !stands_out(length - time_lost_to_other_jobs(context, steps[i]), median))
      continue;
    if (!stands_out(length, std::max(median, median_around(rows, members, at))) ||
        touches(compiling, steps[i]) || is_at_edge_of_capture(context.rank, i))
      continue;
    size_t usual = peers.median_step();
    if (rows[i].recorded && !rows[usual].recorded) {
      for (const size_t other : {recorded.fastest(), recorded.median_step()}) {
        if (rows[other].time.length() < median * kMinRatio) usual = other;
      }
    }
    if (!stands_out(scaled(length, share_of_tokens(steps[usual], steps[i])), median)) continue;
    if (!is_evenly_slower(context, steps[i], steps[usual]))
      outliers.push_back({i, usual, median, length - median});
  }
  // A step that begins an epoch has one more fetch, which finds the last epoch at its end. It may also have
  // to stop and start the workers.
  std::erase_if(outliers, [&](const Outlier& outlier) {
    const StepRange own = fetches_in(profile.names, rows[outlier.step]);
    return outlier.excess < kMinIfExpected &&
           own.calls > fetches_in(profile.names, rows[outlier.usual_step]).calls &&
           (own.total * 2 > outlier.excess || is_spent_loading(context, steps[outlier.step], outlier.excess));
  });
  const auto is_fetching = [&](const Outlier& outlier) {
    return fetches_in(profile.names, rows[outlier.step]).total * 2 > outlier.excess;
  };
  const auto fetching = static_cast<size_t>(std::ranges::count_if(outliers, is_fetching));
  if (fetching > 1 && fetching * kRareFetch > members.size()) std::erase_if(outliers, is_fetching);
  return outliers;
}

// The first step is left to start-up.
void add_warm_up_stalls(const RuleContext& context, const std::vector<size_t>& members,
                        std::vector<Outlier>& outliers) {
  const std::vector<StepRow>& rows = context.rank.steps;
  const Peers peers(rows, members);
  for (size_t i = 1; i < rows.size() && rows[i].warmup; ++i) {
    const Nanos pause = longest_own_pause(context, context.profile.loop.steps[i]);
    if (pause >= std::max<Nanos>(kMinIfExpected, peers.median() * kMinRatio))
      outliers.push_back({i, peers.median_step(), peers.median(), pause});
  }
}

std::string list_other_outliers(const std::vector<StepRow>& steps, const std::vector<Outlier>& outliers) {
  std::vector<std::string> named;
  for (size_t i = 1; i < std::min(outliers.size(), kMaxNamed + 1); ++i) {
    const StepRow& step = steps[outliers[i].step];
    named.push_back(fmt::format("{} ({})", step.index, readable_time(step.time.length())));
  }
  const size_t rest = outliers.size() - 1 - named.size();
  return fmt::format("Also slow: step{} {}{}.", named.size() == 1 ? "" : "s", fmt::join(named, ", "),
                     rest > 0 ? fmt::format(" and {} more", rest) : "");
}

}  // namespace

Findings find(const RuleContext& context) {
  const std::vector<Step>& steps = context.profile.loop.steps;
  std::map<uint32_t, std::vector<size_t>> kinds;
  Nanos loop_time{};
  for (size_t i = 0; i < steps.size(); ++i) {
    const StepRow& row = context.rank.steps[i];
    if (row.warmup || !row.length) continue;
    kinds[row.kind].push_back(i);
    loop_time += *row.length;
  }
  std::vector<Outlier> outliers;
  for (const auto& [kind, members] : kinds) {
    if (members.size() >= kMinSteps)
      std::ranges::copy(find_outliers(context, members), std::back_inserter(outliers));
  }
  if (outliers.size() == 1 && outliers[0].excess < kMinIfExpected &&
      is_routine_collection(context, steps[outliers[0].step], outliers[0].excess))
    outliers.clear();
  if (kinds[0].size() >= kMinSteps) add_warm_up_stalls(context, kinds[0], outliers);
  if (outliers.empty()) return {};
  std::ranges::stable_sort(outliers, std::greater(), &Outlier::excess);
  const Nanos excess = sum_of(outliers, &Outlier::excess);
  const Outlier& worst = outliers.front();
  const Step& step = steps[worst.step];
  const Nanos length = context.rank.steps[worst.step].time.length();
  if (share_of(excess, loop_time) < kMinShareOfLoop && length < worst.median * kStallRatio) return {};

  Finding finding{.recoverable = excess, .step = step.index};
  finding.title = fmt::format("Step {} took {}, where a usual step takes {}.", step.index,
                              readable_time(length), readable_time(worst.median));
  contrast_steps(context, step, steps[worst.usual_step], finding);
  blame_stall(context, step, worst.excess, finding);
  if (outliers.size() > 1) finding.evidence.push_back(list_other_outliers(context.rank.steps, outliers));
  return {finding};
}

}  // namespace torchprof::rules::slow_step

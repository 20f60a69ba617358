// Finds ranks that arrive late at collectives and make the others wait. A late rank is one that waits least.
#include "collector/base/text.h"
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/rules.h"
#include "report/ranks/rank_comparison.h"
#include "report/ranks/time_breakdown.h"

namespace torchprof::rules::straggler {
namespace {

using namespace std::chrono_literals;

// How much longer the next rank must wait than the late ranks: as a share of a step, and as time per step.
constexpr double kMinShare = 0.05;
constexpr Nanos kMinOnDevice = 200us;
// The operating system's scheduler alone makes CPU ranks differ by milliseconds.
constexpr double kMinShareOnHost = 0.1;
constexpr Nanos kMinOnHost = 5ms;
constexpr double kMinShareOfSteps = 0.75;  // the rank must be late in this share of the steps
constexpr int64_t kMinRoundsWithoutSteps = 4;
constexpr double kMinShareOfCause = 0.15;  // a cause must explain this share of the lateness
constexpr size_t kMaxCauses = 3;

struct Delay {
  const TimeShare* late = nullptr;  // the late rank's time on one activity
  Nanos others{};                   // the median of the other ranks

  [[nodiscard]] Nanos excess() const { return late->time - others; }
};

// Ranks are identified by their positions in the summary.
class StragglerSearch {
 public:
  explicit StragglerSearch(const Summary& summary) : summary_(summary), totals_(summary.comparison->ranks) {
    for (size_t i = 0; i < totals_.size(); ++i) {
      if (totals_[i].compared) others_.push_back(i);
    }
    std::ranges::stable_sort(others_, {}, [&](size_t rank) { return totals_[rank].waiting; });
  }

  // In order of waiting time, the late ranks come before the first wide gap. At most half can be late.
  Findings run() {
    if (others_.size() < 2) return {};
    const RankCollectives& first = collectives_of(others_.front());
    if (!first.has_steps && rounds() < kMinRoundsWithoutSteps) return {};
    const bool on_host = std::ranges::all_of(first.kinds, &CollectiveKind::on_host);
    length_ = median_of_others([&](size_t rank) { return totals_[rank].length; });
    const Nanos threshold =
        std::max(std::chrono::duration_cast<Nanos>(length_ * (on_host ? kMinShareOnHost : kMinShare)),
                 (on_host ? kMinOnHost : kMinOnDevice) * rounds());
    for (size_t count = 1; 2 * count <= others_.size(); ++count) {
      if (totals_[others_[count]].waiting - totals_[others_[count - 1]].waiting < threshold) continue;
      late_.assign(others_.begin(), others_.begin() + static_cast<ptrdiff_t>(count));
      others_.erase(others_.begin(), others_.begin() + static_cast<ptrdiff_t>(count));
      break;
    }
    if (late_.empty() || totals_[late_.front()].lateness < threshold) return {};
    const int64_t late_rounds = count_late_rounds(threshold / rounds() / 2);
    if (static_cast<double>(late_rounds) < kMinShareOfSteps * static_cast<double>(rounds())) return {};
    return {describe(late_rounds)};
  }

 private:
  [[nodiscard]] const RankCollectives& collectives_of(size_t rank) const {
    return *summary_.ranks[rank].collectives;
  }
  [[nodiscard]] int64_t rounds() const { return summary_.comparison->rounds; }

  [[nodiscard]] Nanos median_of_others(auto figure) const { return median(transformed(others_, figure)); }

  [[nodiscard]] std::string time(Nanos total) const {
    return readable_time(collectives_of(late_.front()).per_step(total, rounds()));
  }

  [[nodiscard]] int64_t count_late_rounds(Nanos threshold) const {
    return std::ranges::count_if(collectives_of(late_.front()).rounds, [&](const auto& entry) {
      const int64_t number = entry.first;
      const auto waiting = [&](size_t rank) {
        return collectives_of(rank).rounds.at(number).exposed_waiting();
      };
      return entry.second.compared && median_of_others(waiting) - entry.second.exposed_waiting() >= threshold;
    });
  }

  [[nodiscard]] std::vector<Delay> find_causes(Nanos lateness) const {
    std::vector<Delay> causes;
    for (const TimeShare& row : collectives_of(late_.front()).breakdown) {
      const Delay cause{
          &row, median_of_others([&](size_t rank) { return time_on(collectives_of(rank).breakdown, row); })};
      if (share_of(cause.excess(), lateness) >= kMinShareOfCause) causes.push_back(cause);
    }
    std::ranges::stable_sort(causes, std::greater(), &Delay::excess);
    return causes;
  }

  static std::string place_of(const TimeShare& row) {
    const std::string name = readable_name(row.name);
    switch (row.activity) {
      case Activity::kLoadingData:
        return "loading data";
      case Activity::kOutside:
        return "outside any operator";
      case Activity::kRange:
        return fmt::format("in the range {}, outside operators", name);
      case Activity::kKernel:
        return "in the kernel " + name;
      case Activity::kLine:
        return "in the operators of " + name;
      case Activity::kOperator:
        break;
    }
    return "in " + name;
  }

  static std::string_view fix_for(Activity activity) {
    if (activity == Activity::kLoadingData)
      return "Speed up this rank's input: check its share of the data, its storage, and that its DataLoader "
             "workers have cores of their own.";
    if (activity == Activity::kOutside || activity == Activity::kRange)
      return "Look for Python work that only this rank does, such as logging, saving, I/O or garbage "
             "collection. Remove that work, spread it over the ranks or move it to a thread.";
    return "Give the ranks equal work, for example by batching samples of similar length. If their work is "
           "equal, check this rank's hardware for throttling or another job.";
  }

  // Adds evidence for each cause. Returns the largest if it explains at least half of the lateness.
  const TimeShare* add_causes(Nanos lateness, Finding& finding) const {
    std::vector<Delay> causes = find_causes(lateness / rounds());
    // A source line's time repeats that of its operators, so the line is listed last.
    const auto is_line = [](const Delay& cause) { return cause.late->activity == Activity::kLine; };
    const auto line = std::ranges::find_if(causes, is_line);
    const std::optional<Delay> worst_line = line == causes.end() ? std::nullopt : std::optional(*line);
    std::erase_if(causes, is_line);
    causes.resize(std::min(causes.size(), kMaxCauses));
    if (worst_line) causes.push_back(*worst_line);
    for (const Delay& cause : causes) {
      const TimeShare& row = *cause.late;
      std::string text = fmt::format(
          "Rank {} spends {} {} {}; the other ranks spend {}.", finding.rank, time(row.time * rounds()),
          collectives_of(late_.front()).per_step_words(), place_of(row), time(cause.others * rounds()));
      if (row.activity == Activity::kOutside && row.line) {
        text += fmt::format(" The largest part of that time comes just before {}:{}.",
                            readable_name(base_name(row.line->file)), row.line->line);
      }
      finding.evidence.push_back(std::move(text));
    }
    if (causes.empty() || share_of(causes.front().excess() * rounds(), lateness) < 0.5) {
      add_evidence(finding,
                   "No single activity in this rank's recorded steps explains half of the delay. The delay "
                   "is spread out, or arose before those steps.");
      return nullptr;
    }
    return causes.front().late;
  }

  // Names the line at which the late rank spends that much longer than the others, outside operators.
  void add_sampled_line(const RankSummary& rank, Nanos lateness, Finding& finding) const {
    const auto per_step = [](const RankSummary& each, const LoopLine& wanted) {
      const auto found = std::ranges::find_if(each.account.loop_lines, [&](const LoopLine& line) {
        return line.is_collection == wanted.is_collection && is_same_line(line.line, wanted.line);
      });
      return found == each.account.loop_lines.end()
                 ? Nanos()
                 : found->time / std::max<int64_t>(each.account.loop_steps, 1);
    };
    for (const LoopLine& line : rank.account.loop_lines) {
      const Nanos others =
          median_of_others([&](size_t other) { return per_step(summary_.ranks[other], line); });
      if (rank.account.loop_steps == 0 || (per_step(rank, line) - others) * 2 < lateness) continue;
      add_evidence(finding, "Rank {} spends {} a step at {}; the other ranks spend {}.", rank.rank,
                   readable_time(per_step(rank, line)), readable_line(line), readable_time(others));
      finding.line = line.line;
      finding.library = line.library;
      finding.fix =
          "Move this line's work to a background thread, do it less often, or spread it over the ranks.";
      return;
    }
  }

  Finding describe(int64_t late_rounds) {
    const RankSummary& rank = summary_.ranks[late_.front()];
    const RankCollectives& late = *rank.collectives;
    const RankTotals& total = totals_[late_.front()];
    std::vector<int> numbers = transformed(late_, [&](size_t each) { return summary_.ranks[each].rank; });
    std::ranges::sort(numbers);
    Finding finding{.rank = rank.rank, .other_ranks = numbers, .step = late.shown_step};
    std::erase(finding.other_ranks, rank.rank);

    const Nanos usual = median_of_others([&](size_t other) { return totals_[other].waiting; });
    const Nanos lateness = usual - total.waiting;
    add_evidence(finding, "Rank {} is the last to arrive at {} of {} collectives{}.", rank.rank,
                 total.last_arrivals, total.calls,
                 late.has_steps && rounds() > 1
                     ? fmt::format(", and is late in {} of {} steps", late_rounds, rounds())
                     : "");
    add_evidence(finding, "Rank {} waits {} {}, while the median wait of the other ranks is {}.", rank.rank,
                 time(total.waiting), late.per_step_words(), time(usual));
    const TimeShare* cause = add_causes(lateness, finding);
    std::string who = name_ranks(numbers);
    who[0] = 'R';
    finding.title =
        fmt::format("{} {} late at collectives and {} the other ranks waiting {} {} ({}){}.", who,
                    numbers.size() == 1 ? "arrives" : "arrive", numbers.size() == 1 ? "keeps" : "keep",
                    time(lateness), late.per_step_words(),
                    readable_share(lateness, time_of_steps(rank, late.has_steps ? rounds() : 0, length_)),
                    cause != nullptr ? "; the time is spent " + place_of(*cause) : "");
    finding.fix = cause != nullptr
                      ? fix_for(cause->activity)
                      : "Compare this rank with another in the merged trace, just before the collectives. "
                        "Check that this rank has equal work, and cores and a GPU to itself.";
    if (cause != nullptr) finding.line = cause->line;
    finding.location = cause != nullptr && cause->location ? cause->location : late.location;

    add_sampled_line(rank, lateness / rounds(), finding);
    // Once the late ranks are fixed, the latest of the other ranks sets the pace.
    const Nanos gain = totals_[others_.front()].waiting - total.waiting;
    if (share_of(gain, lateness) < 0.8) {
      add_evidence(finding, "Rank {} is also late, so fixing this would save only {} {}.",
                   summary_.ranks[others_.front()].rank, time(gain), late.per_step_words());
    }
    if (late.has_steps && rounds() == 1)
      add_evidence(finding, "Only one step could be compared. Record more to confirm the delay.");
    set_saving(rank, gain, late.has_steps ? rounds() : 0, finding);
    return finding;
  }

  const Summary& summary_;
  const std::vector<RankTotals>& totals_;
  std::vector<size_t> late_;  // this and others_ are sorted by waiting time
  std::vector<size_t> others_;
  Nanos length_{};
};

}  // namespace

Findings find(const Summary& summary) { return StragglerSearch(summary).run(); }

}  // namespace torchprof::rules::straggler

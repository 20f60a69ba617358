// Compares the ranks by their collectives. docs/guides/ranks.md has the definitions.
#pragma once

#include <span>

#include "report/ranks/collectives.h"

namespace torchprof {

// Totals over the compared rounds, or over all kept rounds for a rank that was not compared.
struct RankTotals {
  bool compared = false;
  int64_t rounds = 0;
  Nanos length{};
  Nanos waiting{};  // this and `transfer` count only exposed time
  Nanos transfer{};
  Nanos lateness{};  // how much longer the other ranks in its groups waited, on average
  int64_t calls = 0;
  int64_t last_arrivals = 0;
  std::optional<int> stage;  // of a pipeline, from 0
};

struct KindTotals {
  CollectiveKind kind;
  int64_t calls = 0;
  int64_t matched_calls = 0;
  int64_t sized_calls = 0;
  double bytes = 0;
  Nanos sized_transfer{};  // of the calls whose size is known
  Nanos transfer{};
  Nanos exposed_transfer{};
  Nanos exposed_waiting{};

  [[nodiscard]] std::optional<double> mean_bytes() const {
    return sized_calls > 0 ? std::optional(bytes / static_cast<double>(sized_calls)) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> bytes_per_second() const {
    if (sized_transfer <= Nanos()) return std::nullopt;
    return bytes / std::chrono::duration<double>(sized_transfer).count();
  }
  // The rate on each rank's link, which can be compared with the hardware's.
  [[nodiscard]] std::optional<double> bus_bytes_per_second() const {
    const std::optional<double> rate = bytes_per_second();
    const std::optional<double> factor = bus_factor(kind);
    return rate && factor ? std::optional(*rate * *factor) : std::nullopt;
  }
};

struct HostClock {
  std::string host;
  std::vector<int> ranks;
  std::optional<ClockOffset> clock;
};

// One column of the heat map.
struct ComparedStep {
  int64_t index = 0;
  std::vector<std::optional<Nanos>> times;  // in the same order as the summary's ranks
};

// Times are per step, and medians over the stage's ranks.
struct PipelineStage {
  int stage = 0;
  std::vector<int> ranks;
  Nanos step{};
  Nanos own_work{};
  Nanos bubble{};  // in sends and receives that no compute overlaps
};

struct HostFigures {
  std::string host;
  std::vector<int> ranks;
  Nanos time{};    // the mean of its ranks' times in the heat map
  Nanos excess{};  // over the median rank of the same stage
  bool is_outlier = false;
};

struct RankComparison {
  std::vector<RankTotals> ranks;  // in the same order as the summary's ranks
  int64_t rounds = 0;             // the number of rounds compared
  std::vector<int> missing;
  std::vector<HostClock> hosts;  // empty unless there are several
  std::vector<KindTotals> kinds;
  std::vector<ComparedStep> steps;
  bool steps_are_own_work = false;  // their times leave out exposed communication
  std::vector<PipelineStage> stages;
  std::vector<HostFigures> host_figures;  // slowest first; empty unless there are several hosts
};

// Returns totals for each kind of collective, the most exposed first.
std::vector<KindTotals> total_kinds(std::span<const RankCollectives* const> ranks);
// Returns the rounds that the rank's RankTotals cover.
std::vector<const Round*> counted_rounds(const RankCollectives& rank);

// Returns text such as "rank 3" or "ranks 1-4, 7". `ranks` must be sorted.
std::string name_ranks(const std::vector<int>& ranks);

// Fills in summary.comparison. Call it after the last rank has been added.
void compare_ranks(Summary& summary);

}  // namespace torchprof

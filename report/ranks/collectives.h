// The data kept from each rank for comparing ranks: its collectives in a bounded sample of typical steps, and
// how those steps spent the rest of their time.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

enum class SyncKind : uint8_t {
  kAll,   // no rank can finish before the last has begun, as in an all-reduce
  kSome,  // all take part, but one may leave early, as in a broadcast
  kPair,  // a send, a receive or a signal between two ranks; matched only if the peer is known
};

// Calls of one kind are matched across ranks by their order within a step.
struct CollectiveKind {
  std::string name;         // "all_reduce"
  std::string group;        // the process group; empty if unknown
  std::string members;      // the group's ranks, as PyTorch lists them
  uint64_t bytes = 0;       // 0 if unknown, or if the size may differ between ranks
  uint32_t group_size = 0;  // 0 if unknown
  bool on_host = false;
  SyncKind sync{};

  auto operator<=>(const CollectiveKind&) const = default;
};

// Bus bandwidth divided by algorithm bandwidth, as nccl-tests defines them. Empty if it is unknown.
std::optional<double> bus_factor(const CollectiveKind& kind);

struct CollectiveCall : Interval {
  uint32_t kind = 0;
  uint64_t bytes = 0;
  Nanos exposed{};       // time that overlaps neither compute nor an earlier collective
  Nanos exposed_tail{};  // the contiguous part of `exposed` at the call's end
  // The call's length minus the shortest length among the ranks. Empty until the call is matched.
  std::optional<Nanos> waiting;
  std::optional<int> peer;  // the other rank of a send or a receive, if the metadata names it
  bool sends = false;

  [[nodiscard]] Nanos transfer() const { return length() - waiting.value_or(Nanos()); }
  // A call waits first and transfers last. Exact if compute hides only the call's start; else a lower bound.
  [[nodiscard]] Nanos exposed_transfer() const {
    return std::max(std::min(exposed_tail, transfer()), exposed - waiting.value_or(Nanos()));
  }
  [[nodiscard]] Nanos exposed_waiting() const { return exposed - exposed_transfer(); }
};

// A step, or in a program without steps, an equal share of the collectives.
struct Round {
  Nanos length{};                     // the longer of the host's and the device's
  std::vector<CollectiveCall> calls;  // in order
  bool compared = false;

  [[nodiscard]] Nanos exposed_waiting() const { return sum_of(calls, &CollectiveCall::exposed_waiting); }
  [[nodiscard]] Nanos exposed_transfer() const { return sum_of(calls, &CollectiveCall::exposed_transfer); }
};

enum class Activity : uint8_t { kLoadingData, kOperator, kRange, kOutside, kKernel, kLine };

struct TimeShare {
  Activity activity{};
  std::string name;
  Nanos time{};               // per round
  std::optional<Frame> line;  // for time outside operators, the line that follows most of it
  std::optional<TimelineLocation> location;
};

struct ClockOffset {
  Nanos offset{};  // to add to the rank's times
  Nanos spread{};  // the median disagreement of collective ends after alignment
  size_t collectives = 0;
};

struct RankCollectives {
  int world_size = 0;  // 0 if unknown
  bool has_steps = false;
  std::vector<CollectiveKind> kinds;
  std::map<int64_t, Round> rounds;   // keyed by a number that is the same on every rank
  std::vector<TimeShare> breakdown;  // the longest few of each activity
  std::optional<Nanos> compute;      // per round
  std::optional<Frame> line;         // of the most exposed call in the step that the timeline shows
  std::optional<TimelineLocation> location;
  std::optional<int64_t> shown_step;

  std::map<int64_t, Nanos> step_times;  // of a sample of the steps, recorded or not
  std::optional<int> stage;             // the rank's place in a group that is described as a pipeline
  RankProgress progress;

  bool clock_checked = false;  // alignment was attempted, even if `clock` is empty
  std::optional<ClockOffset> clock;

  // A program without steps has its totals reported whole, and not divided by the number of rounds.
  [[nodiscard]] Nanos per_step(Nanos total, int64_t count) const { return has_steps ? total / count : total; }
  [[nodiscard]] std::string_view per_step_words() const { return has_steps ? "per step" : "in total"; }
};

// Stores what the comparison needs in `rank`, so that the profile can be freed.
void add_collectives(const Profile& profile, const Attribution& attribution, RankSummary& rank);

struct ByValue {
  bool operator()(const CollectiveKind* a, const CollectiveKind* b) const { return *a < *b; }
};
using Calls = std::vector<CollectiveCall*>;
using CallsByKind = std::map<const CollectiveKind*, Calls, ByValue>;

// The calls of one round that all ranks of a group take part in.
CallsByKind calls_by_kind(RankCollectives& rank, int64_t round);

inline const std::string& host_of(const RankSummary& rank) { return rank.processes.front().process.host; }

}  // namespace torchprof

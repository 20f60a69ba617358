// What is kept of a rank for comparing it with the others: its collectives in a bounded sample of its typical
// steps, and what else those steps spent their time on.
#pragma once

#include "report/results/summary.h"

namespace torchprof {

enum class SyncKind : uint8_t {
  kAll,   // no rank can finish before the last has begun, as in an all-reduce
  kSome,  // all take part, but one may leave early, as in a broadcast
  kPair,  // a send or a receive, which is never matched
};

// Calls of one kind are matched across ranks by their order within a step.
struct CollectiveKind {
  std::string name;     // "all_reduce"
  std::string group;    // the process group; empty if unknown
  std::string members;  // its ranks, as PyTorch lists them
  uint64_t bytes = 0;   // 0 if unknown, or if they may differ between ranks
  bool on_host = false;
  SyncKind sync{};

  auto operator<=>(const CollectiveKind&) const = default;
};

struct CollectiveCall : Interval {
  uint32_t kind = 0;
  uint64_t bytes = 0;
  Nanos exposed{};       // with no compute beside it, nor an earlier collective
  Nanos exposed_tail{};  // the unbroken part of that at its end
  // Its length less the shortest among the ranks. Nothing until it is matched.
  std::optional<Nanos> waiting;

  [[nodiscard]] Nanos transfer() const { return length() - waiting.value_or(Nanos()); }
  // A call waits first and transfers last. Exact if compute hides only its beginning, and else a lower bound.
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
};

enum class Activity : uint8_t { kLoadingData, kOperator, kRange, kOutside, kKernel, kLine };

struct TimeShare {
  Activity activity{};
  std::string name;
  Nanos time{};               // per round
  std::optional<Frame> line;  // for time outside operators, the one that follows most of it
  std::optional<TimelineLocation> location;
};

struct ClockOffset {
  Nanos offset{};  // to add to its times
  Nanos spread{};  // the median distance of a collective's end from where that puts it
  size_t collectives = 0;
};

struct RankCollectives {
  int world_size = 0;  // 0 if unknown
  bool has_steps = false;
  std::vector<CollectiveKind> kinds;
  std::map<int64_t, Round> rounds;   // by a number that is the same on every rank
  std::vector<TimeShare> breakdown;  // the longest few of each activity
  std::optional<Nanos> compute;      // per round
  std::optional<Frame> line;         // of the most exposed call in the step that the timeline shows
  std::optional<TimelineLocation> location;
  std::optional<int64_t> shown_step;

  bool placed = false;  // its clock has been looked at
  std::optional<ClockOffset> clock;
};

// Keeps what the comparison needs of a rank, whose profile is about to be freed.
void add_collectives(const Profile& profile, const Attribution& attribution, RankSummary& rank);

struct ByValue {
  bool operator()(const CollectiveKind* a, const CollectiveKind* b) const { return *a < *b; }
};
using Calls = std::vector<CollectiveCall*>;
using CallsByKind = std::map<const CollectiveKind*, Calls, ByValue>;

// The calls of one round that can be matched across ranks.
CallsByKind calls_by_kind(RankCollectives& rank, int64_t round);

inline const std::string& host_of(const RankSummary& rank) { return rank.processes.front().process.host; }

// Those of PyTorch's operators and ranges that start collectives or wait for them.
bool is_communication_span(std::string_view name);

}  // namespace torchprof

#include "report/ranks/clocks.h"

#include <span>

namespace torchprof {
namespace {

// If the ends of collectives agree worse than this, they were not the same collectives.
constexpr std::chrono::milliseconds kMaxSpread(20);

std::optional<ClockOffset> offset_from(RankCollectives& reference, RankCollectives& rank) {
  std::vector<Nanos> differences;
  for (const auto& [number, round] : rank.rounds) {
    if (!reference.rounds.contains(number)) continue;
    CallsByKind theirs = calls_by_kind(reference, number);
    for (const auto& [kind, calls] : calls_by_kind(rank, number)) {
      if (kind->sync != SyncKind::kAll || theirs[kind].size() != calls.size()) continue;
      for (size_t i = 0; i < calls.size(); ++i) differences.push_back(theirs[kind][i]->end - calls[i]->end);
    }
  }
  if (differences.empty()) return std::nullopt;
  const Nanos offset = median(differences);
  for (Nanos& each : differences) each = std::chrono::abs(each - offset);
  const Nanos spread = median(differences);
  if (spread > kMaxSpread) return std::nullopt;
  // A difference within the noise says only that the clocks agree.
  return ClockOffset{reference.clock->offset + (std::chrono::abs(offset) > spread ? offset : Nanos()), spread,
                     differences.size()};
}

void place_clock(std::span<RankSummary> earlier, RankSummary& rank) {
  RankCollectives& own = *rank.collectives;
  own.placed = true;
  const auto neighbour = std::ranges::find(earlier, host_of(rank), host_of);
  if (!host_of(rank).empty() && neighbour != earlier.end()) {
    own.clock = neighbour->collectives->clock;
    return;
  }
  if (earlier.empty()) own.clock.emplace();
  for (RankSummary& other : earlier) {
    if (!own.clock && other.collectives->clock) own.clock = offset_from(*other.collectives, own);
  }
}

}  // namespace

Nanos align_clocks(Summary& summary) {
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    if (!summary.ranks[i].collectives->placed) place_clock({summary.ranks.data(), i}, summary.ranks[i]);
  }
  // A trace that names no host may be from the same one.
  const RankSummary& latest = summary.ranks.back();
  if (host_of(latest).empty() || host_of(summary.ranks.front()).empty()) return {};
  return latest.collectives->clock.value_or(ClockOffset()).offset;
}

}  // namespace torchprof

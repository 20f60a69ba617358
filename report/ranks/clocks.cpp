#include "report/ranks/clocks.h"

#include <span>

namespace torchprof {
namespace {

// If the ends of paired collectives disagree by more than this, the pairing is wrong.
constexpr std::chrono::milliseconds kMaxSpread(20);
constexpr int kMaxAttempts = 16;

std::optional<ClockOffset> offset_from(RankCollectives& reference, RankCollectives& rank) {
  std::vector<Nanos> differences;
  for (const auto& [number, round] : rank.rounds) {
    if (!reference.rounds.contains(number)) continue;
    CallsByKind reference_calls = calls_by_kind(reference, number);
    for (const auto& [kind, calls] : calls_by_kind(rank, number)) {
      if (kind->sync != SyncKind::kAll || reference_calls[kind].size() != calls.size()) continue;
      for (size_t i = 0; i < calls.size(); ++i)
        differences.push_back(reference_calls[kind][i]->end - calls[i]->end);
    }
  }
  if (differences.empty()) return std::nullopt;
  const Nanos offset = median(differences);
  for (Nanos& each : differences) each = std::chrono::abs(each - offset);
  const Nanos spread = median(differences);
  if (spread > kMaxSpread) return std::nullopt;
  // An offset within the noise is treated as zero.
  return ClockOffset{reference.clock->offset + (std::chrono::abs(offset) > spread ? offset : Nanos()), spread,
                     differences.size()};
}

void align_clock(std::span<RankSummary> earlier, RankSummary& rank) {
  RankCollectives& own = *rank.collectives;
  own.clock_checked = true;
  const auto same_host = std::ranges::find(earlier, host_of(rank), host_of);
  if (!host_of(rank).empty() && same_host != earlier.end()) {
    own.clock = same_host->collectives->clock;
    return;
  }
  if (earlier.empty()) own.clock.emplace();
  // Most ranks of a wide job share no group with this one. If a few that do cannot align it, the rest cannot.
  int attempts = 0;
  for (RankSummary& other : earlier) {
    if (own.clock || attempts == kMaxAttempts) break;
    const bool shares_kind = std::ranges::any_of(own.kinds, [&](const CollectiveKind& kind) {
      return kind.sync == SyncKind::kAll && std::ranges::count(other.collectives->kinds, kind) != 0;
    });
    if (!other.collectives->clock || !shares_kind) continue;
    own.clock = offset_from(*other.collectives, own);
    ++attempts;
  }
}

}  // namespace

void align_clocks(Summary& summary) {
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    if (!summary.ranks[i].collectives->clock_checked)
      align_clock({summary.ranks.data(), i}, summary.ranks[i]);
  }
}

// A trace that names no host may be from the same one.
Nanos clock_shift(const Summary& summary, const RankSummary& rank) {
  if (host_of(rank).empty() || host_of(summary.ranks.front()).empty()) return {};
  return rank.collectives->clock.value_or(ClockOffset()).offset;
}

}  // namespace torchprof

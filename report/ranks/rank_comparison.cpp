#include "report/ranks/rank_comparison.h"

#include <fmt/format.h>

#include <set>

#include "report/ranks/clocks.h"
#include "report/ranks/matching.h"
#include "report/ranks/overview.h"

namespace torchprof {
namespace {

constexpr int kMaxWorldSize = 1 << 20;  // a larger world size is treated as corrupt
constexpr size_t kMaxKinds = 30;
constexpr size_t kMaxRunsNamed = 12;

void name_missing_ranks(Summary& summary) {
  int world_size = 0;
  std::set<int> present;
  for (const RankSummary& rank : summary.ranks) {
    world_size = std::max(world_size, rank.collectives->world_size);
    present.insert(rank.rank);
  }
  std::vector<int>& missing = summary.comparison->missing;
  for (int rank = 0; world_size <= kMaxWorldSize && rank < world_size; ++rank) {
    if (!present.contains(rank)) missing.push_back(rank);
  }
  // A user who imports a single trace already knows that it covers one rank.
  if (missing.empty() || (!summary.is_recording && present.size() == 1)) return;
  summary.add_notice(fmt::format("The job has {} ranks, and {} {} missing from this report.", world_size,
                                 name_ranks(missing), missing.size() == 1 ? "is" : "are"));
}

void list_hosts(Summary& summary) {
  std::vector<HostClock>& hosts = summary.comparison->hosts;
  for (const RankSummary& rank : summary.ranks) {
    if (host_of(rank).empty()) continue;
    auto host = std::ranges::find(hosts, host_of(rank), &HostClock::host);
    if (host == hosts.end()) host = hosts.insert(host, {host_of(rank), {}, rank.collectives->clock});
    host->ranks.push_back(rank.rank);
  }
  if (hosts.size() < 2 || host_of(summary.ranks.front()).empty()) return hosts.clear();
  std::vector<int> unaligned;
  for (const RankSummary& rank : summary.ranks) {
    if (!rank.collectives->clock) unaligned.push_back(rank.rank);
  }
  if (unaligned.empty()) return;
  summary.add_notice(fmt::format(
      "The merged trace leaves {} on the host's own clock: no matching collective could align it.",
      name_ranks(unaligned)));
}

}  // namespace

std::string name_ranks(const std::vector<int>& ranks) {
  std::vector<std::string> runs;
  for (size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    if (runs.size() == kMaxRunsNamed) {
      runs.push_back(fmt::format("and {} more", ranks.size() - first));
      break;
    }
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    runs.push_back(first == last ? std::to_string(ranks[first])
                                 : fmt::format("{}-{}", ranks[first], ranks[last]));
  }
  return fmt::format("rank{} {}", ranks.size() == 1 ? "" : "s", fmt::join(runs, ", "));
}

std::vector<const Round*> counted_rounds(const RankCollectives& rank) {
  const bool compared =
      std::ranges::any_of(rank.rounds, [](const auto& each) { return each.second.compared; });
  std::vector<const Round*> rounds;
  for (const auto& [number, round] : rank.rounds) {
    if (round.compared == compared) rounds.push_back(&round);
  }
  return rounds;
}

std::vector<KindTotals> total_kinds(std::span<const RankCollectives* const> ranks) {
  std::map<CollectiveKind, KindTotals> totals;
  for (const RankCollectives* rank : ranks) {
    for (const Round* round : counted_rounds(*rank)) {
      for (const CollectiveCall& call : round->calls) {
        KindTotals& total = totals[rank->kinds[call.kind]];
        if (total.calls++ == 0) total.kind = rank->kinds[call.kind];
        total.matched_calls += call.waiting ? 1 : 0;
        total.transfer += call.transfer();
        total.exposed_transfer += call.exposed_transfer();
        total.exposed_waiting += call.exposed_waiting();
        if (call.bytes == 0) continue;
        ++total.sized_calls;
        total.bytes += static_cast<double>(call.bytes);
        total.sized_transfer += call.transfer();
      }
    }
  }
  std::vector<KindTotals> rows = values_of(totals);
  keep_largest(rows, kMaxKinds,
               [](const KindTotals& row) { return row.exposed_transfer + row.exposed_waiting; });
  return rows;
}

void compare_ranks(Summary& summary) {
  summary.comparison = std::make_shared<RankComparison>();
  if (summary.ranks.empty()) return;
  RankComparison& comparison = *summary.comparison;
  comparison.ranks.resize(summary.ranks.size());
  align_clocks(summary);
  name_missing_ranks(summary);
  list_hosts(summary);
  match_ranks(summary);
  std::vector<const RankCollectives*> listed;
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    RankTotals& total = comparison.ranks[i];
    for (const Round* round : counted_rounds(*summary.ranks[i].collectives)) {
      ++total.rounds;
      total.length += round->length;
      total.waiting += round->exposed_waiting();
      total.transfer += round->exposed_transfer();
    }
    if (comparison.rounds == 0 || total.compared) listed.push_back(summary.ranks[i].collectives.get());
  }
  comparison.kinds = total_kinds(listed);
  add_overview(summary);
}

}  // namespace torchprof

// summary.json's tables about the ranks together.
#pragma once

#include "report/ranks/rank_comparison.h"
#include "report/write/summary/rank_table.h"

namespace torchprof {

template <typename T>
std::optional<T> known_if(bool known, T value) {
  return known ? std::optional(value) : std::nullopt;
}

inline void write_rank_totals(Json& json, const RankSummary& rank, const RankTotals& total) {
  json.field("rank", rank.rank);
  json.field("detailed", rank.collectives->detailed);
  json.field("steps", known_if(rank.collectives->has_steps && total.rounds > 0, total.rounds));
  json.field("dur_us", known_if(total.rounds > 0, total.length));
  json.field("exposed_comm_us", known_if(total.rounds > 0, total.waiting + total.transfer));
  json.field("waiting_us", known_if(total.compared, total.waiting));
  json.field("transfer_us", known_if(total.compared, total.transfer));
  json.field("collectives", known_if(total.compared, total.calls));
  json.field("last_arrivals", known_if(total.compared, total.last_arrivals));
}

inline void write_collective(Json& json, const RankComparison& comparison, const KindTotals& row) {
  const bool matched = comparison.rounds > 0 && row.kind.sync != SyncKind::kPair;
  json.field("name", row.kind.name);
  json.field("group", if_known(row.kind.group));
  json.field("group_ranks", if_known(row.kind.members));
  json.field("count", row.calls);
  json.field("bytes", row.mean_bytes());
  json.field("mean_us", row.transfer / row.calls);
  json.field("mean_exposed_us", row.exposed_transfer / row.calls);
  json.field("mean_waiting_us", known_if(matched, row.exposed_waiting / row.calls));
  json.field("bytes_per_s", row.bytes_per_second());
}

inline void write_host_clock(Json& json, const HostClock& row) {
  const ClockOffset clock = row.clock.value_or(ClockOffset());
  json.field("host", row.host);
  json.field("ranks", row.ranks);
  json.field("offset_us", known_if(row.clock.has_value(), clock.offset));
  json.field("spread_us", known_if(clock.collectives > 0, clock.spread));
  json.field("collectives", clock.collectives);
}

inline void write_ranks(Json& json, const Summary& summary) {
  const RankComparison& comparison = *summary.comparison;
  json.array("rank_comparison", [&] {
    for (size_t i = 0; i < summary.ranks.size(); ++i) {
      json.object([&] {
        write_rank_totals(json, summary.ranks[i], comparison.ranks[i]);
        json.field("straggler", std::ranges::binary_search(comparison.stragglers, summary.ranks[i].rank));
      });
    }
  });
  json.array("collectives", [&] {
    for (const KindTotals& row : comparison.kinds)
      json.object([&] { write_collective(json, comparison, row); });
  });
  json.array("clocks", [&] {
    for (const HostClock& row : comparison.hosts) json.object([&] { write_host_clock(json, row); });
  });
  json.field("missing_ranks", comparison.missing);
}

}  // namespace torchprof

// What summary.json's tables have in common.
#pragma once

#include <functional>

#include "report/io/json.h"
#include "report/results/summary.h"

namespace torchprof {

// One table for all ranks, in which every row starts with its rank. `rows_of` takes a RankSummary.
template <typename RowsOf, typename WriteRow>
void table(Json& json, std::string_view name, const Summary& summary, RowsOf rows_of, WriteRow write_row) {
  json.array(name, [&] {
    for (const RankSummary& rank : summary.ranks) {
      for (const auto& row : std::invoke(rows_of, rank)) {
        json.object([&] {
          json.field("rank", rank.rank);
          write_row(json, rank, row);
        });
      }
    }
  });
}

inline std::optional<std::string_view> if_known(const std::string& text) {
  return text.empty() ? std::nullopt : std::optional<std::string_view>(text);
}

}  // namespace torchprof

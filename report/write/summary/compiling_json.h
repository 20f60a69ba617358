// summary.json's tables about torch.compile.
#pragma once

#include "report/write/summary/rank_table.h"

namespace torchprof {

inline void write_total(Json& json, const NamedTotal& row) {
  json.field("name", row.name);
  json.field("count", row.count);
  json.field("total_us", row.total);
}

inline void write_compiling(Json& json, const Summary& summary) {
  table(
      json, "compilations", summary,
      [](const RankSummary& rank) -> auto& { return rank.compiling.compilations; },
      [](Json& json, const RankSummary&, const CompilationRow& row) {
        json.field("function", if_known(row.function));
        json.field("id", if_known(row.id));
        json.field("recompilation", row.is_recompilation);
        json.field("dur_us", row.length);
        json.field("at_least", row.at_least);
        json.field("step", row.step);
        json.field("file", row.caller ? if_known(row.caller->file) : std::nullopt);
        json.field("line", row.caller ? std::optional(row.caller->line) : std::nullopt);
      });
  table(
      json, "compiled_regions", summary,
      [](const RankSummary& rank) -> auto& { return rank.compiling.regions; },
      [](Json& json, const RankSummary& rank, const RegionRow& row) {
        write_total(json, row);
        json.field("device_us", rank.has_gpu_data ? std::optional(row.device_time) : std::nullopt);
        for (const auto& [key, parts] : {std::pair("kernels", &row.kernels), {"operators", &row.operators}}) {
          json.array(key, [&, parts = parts] {
            for (const NamedTotal& part : *parts) json.object([&] { write_total(json, part); });
          });
        }
      });
}

}  // namespace torchprof

// Writes the rows of the export's tables, with one rank in memory at a time.
#pragma once

#include <functional>
#include <set>

#include "launcher/export/schema.h"
#include "report/model/source.h"

namespace torchprof {

struct ExportResult {
  size_t ranks = 0;  // how many ranks were wanted
  std::vector<std::string> notices;
};

ExportResult export_rows(const Source& source, const std::set<TableId>& tables,
                         const std::function<bool(int)>& wants_rank, TableSink& sink);

}  // namespace torchprof

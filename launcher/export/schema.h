// The tables of `torchprof export` and `torchprof sql`, which docs/reference/sql-tables.md describes. Scripts
// depend on their names and columns, so none is ever removed or given a new meaning.
#pragma once

#include "launcher/export/table_sink.h"

namespace torchprof {

enum class TableId : uint8_t {
  kSteps,
  kOps,
  kKernels,
  kTransfers,
  kCudaCalls,
  kSamples,
  kRequests,
  kFindings
};

// Indexed by TableId. The first column of each table is `rank`.
const std::vector<ExportTable>& export_tables();

}  // namespace torchprof

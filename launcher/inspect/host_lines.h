// `torchprof top --by host-line` totals the sampled wall time outside operators by the user's line.
#pragma once

#include "launcher/inspect/output.h"
#include "launcher/inspect/query.h"

namespace torchprof::inspector {

void top_host_lines(const InspectOptions& options, Query& query, Output& output, size_t rows_shown);

}  // namespace torchprof::inspector

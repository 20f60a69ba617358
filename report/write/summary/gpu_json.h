// The rows of summary.json's tables about the GPU.
#pragma once

#include "report/io/json.h"
#include "report/results/summary.h"

namespace torchprof {

void write_device(Json& json, const RankSummary& rank, const DeviceFigures& device);
void write_kernel(Json& json, const RankSummary& rank, const WorkTotals& kernel);
void write_transfer(Json& json, const RankSummary& rank, const WorkTotals& transfer);

}  // namespace torchprof

// Fills in the results of a rank that rest on its replay: the critical path, the findings and the plan.
#pragma once

#include "report/pipeline/pipeline.h"

namespace torchprof {

void add_predictions(const Attribution& attribution, const Replay& replay, const FixVisitor& visit,
                     RankSummary& rank);

}  // namespace torchprof

// This host's role in a job. All nodes of a Flyte task share one report, and only rank 0's node writes it.
#pragma once

#include "report/read/recording/run_folder.h"

namespace torchprof {

struct Node {
  bool has_rank_zero = true;
  std::string name;     // unique to this node; used in the names of the files that it publishes
  int ranks = 0;        // how many ranks this node's report has
  int other_ranks = 0;  // how many of the job's ranks the report lacks
};

Node describe_node(const RunFolder& run);

}  // namespace torchprof

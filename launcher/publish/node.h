// This host's part in a job. All nodes of a Flyte task share one report, and only one may write it.
#pragma once

#include "report/read/recording/run_folder.h"

namespace torchprof {

struct Node {
  bool leads = true;  // it has rank 0
  std::string name;   // for its files; no other node has the same
  int ranks = 0;      // in its report
  int other_ranks = 0;
};

Node describe_node(const RunFolder& run);

}  // namespace torchprof

// What the Python samples say about a loop that waits for data.
#pragma once

#include "report/findings/evidence/sampled_loop.h"

namespace torchprof {

struct SampledLoading {
  SampledLine line;         // where most of the time to make batches goes
  bool is_blocked = false;  // making batches mostly waits, so it needs few cores
  // How many workers could compute at once, if that is known. It is 0 if the loop already lacks a core.
  std::optional<int> spare_cores;
};

// Adds the evidence and the line. Returns nothing if too few samples were taken of the loading.
std::optional<SampledLoading> explain_loading(const RuleContext& context, bool has_workers, Finding& finding);

// Finds a loop that waits for new workers in each epoch. Windows rarely include the start of an epoch.
std::optional<Finding> find_worker_restarts(const RuleContext& context);

// Finds a wait for data from the samples alone, for a run that has no recorded fetches.
std::optional<Finding> find_sampled_data_wait(const RuleContext& context);

}  // namespace torchprof

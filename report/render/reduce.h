// Reduces ranks to their digests and their own traces, several at once.
#pragma once

#include "report/render/digest.h"

namespace torchprof {

struct ReduceOptions {
  bool uses_all_cores = true;
  bool takes_old_digests = false;  // from an earlier state of a running job
};

// Returns a digest for each of the source's ranks. It makes only those that `folder` lacks.
std::vector<Digest> reduce_ranks(const Source& source, const Settings& settings,
                                 const std::filesystem::path& folder, const ReduceOptions& options);

}  // namespace torchprof

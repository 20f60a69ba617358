// Divides the report of a wide job among its hosts, so that no host's work grows with the job's width. Each
// host reduces its own ranks to digests. The host of rank 0 merges them, as does the last host to finish.
#pragma once

#include "launcher/runs/render_run.h"

namespace torchprof {

// Returns the request with which this host should go on to merge the run, if it should. For a job that is not
// wide, or whose hosts do not share the folder, that is the same request.
std::optional<RenderRequest> do_this_hosts_part(const std::filesystem::path& run,
                                                const RenderRequest& request);

}  // namespace torchprof

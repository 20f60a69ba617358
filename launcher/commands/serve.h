// torchprof serve: serves a report on localhost, and updates it while the job runs.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace torchprof {

struct ServeOptions {
  std::vector<std::string> paths;
  std::optional<int> port;  // 0 means any free port
};

// Returns on SIGINT, SIGTERM or SIGHUP.
void serve(const ServeOptions& options);

}  // namespace torchprof

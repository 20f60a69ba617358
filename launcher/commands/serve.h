// torchprof serve
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace torchprof {

struct ServeOptions {
  std::vector<std::string> paths;
  std::optional<int> port;  // 0 is any free one
};

// Returns when a signal asks it to.
void serve(const ServeOptions& options);

}  // namespace torchprof

// `torchprof docker` and `torchprof podman`. They read their own words, since the engine's options must reach
// it as they are.
#pragma once

#include <string>
#include <vector>

namespace torchprof {

// `words` are those after "docker" or "podman", which is `name`. Throws as the other commands do.
void container_command(const std::string& name, const std::vector<std::string>& words);

}  // namespace torchprof

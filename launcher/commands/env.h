// torchprof env: the variables that profile a job with no launcher, quoted for the place where they will go.
#pragma once

#include <map>
#include <string>

namespace torchprof {

struct EnvOptions {
  std::string format = "shell";
  std::string prefix;                           // of the installation where the job runs; empty for this one
  std::map<std::string, std::string> settings;  // from flags, by name without TORCHPROF_
};

void print_env(const EnvOptions& options);

}  // namespace torchprof

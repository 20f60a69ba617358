// torchprof env: prints the variables that profile a job without torchprof-run, in the chosen file format.
#pragma once

#include <map>
#include <string>

namespace torchprof {

struct EnvOptions {
  std::string format = "shell";
  std::string prefix;                           // the installation that the job uses; by default this one
  std::map<std::string, std::string> settings;  // from flags, by name without TORCHPROF_
};

void print_env(const EnvOptions& options);

}  // namespace torchprof

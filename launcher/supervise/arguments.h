// torchprof-run's command line: a flag for each setting, then the program's own command, which is left alone.
#pragma once

#include <string>
#include <vector>

namespace torchprof {

struct Arguments {
  std::vector<std::pair<std::string, std::string>> settings;  // names without the prefix, and values
  std::vector<std::string> command;
  std::string message;  // the output of --help or --version; if set, there is nothing to run
};

// Throws UsageError.
Arguments parse_arguments(const std::vector<std::string>& words);

}  // namespace torchprof

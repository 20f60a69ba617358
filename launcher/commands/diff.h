// torchprof diff
#pragma once

#include <string>

namespace torchprof {

struct DiffOptions {
  std::string before;
  std::string after;
  std::string format;  // text or html; if empty, by the output's name
  std::string output;
  std::string fail_over;
};

// Throws GateFailure, after writing the comparison, if B is slower than `fail_over` allows.
void diff(const DiffOptions& options);

}  // namespace torchprof

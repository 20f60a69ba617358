// torchprof diff: compares two runs or traces, step by step.
#pragma once

#include <string>

namespace torchprof {

struct DiffOptions {
  std::string before;
  std::string after;
  std::string format;  // text or html; if empty, the output file's extension decides
  std::string output;
  std::string fail_over;
};

// Throws GateFailure, after writing the comparison, if `after` is slower than `fail_over` allows.
void diff(const DiffOptions& options);

}  // namespace torchprof

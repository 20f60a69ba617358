// Reads the Python file in which Inductor calls a compiled graph's kernels. The file declares each buffer's
// sizes, and a comment above a call lists the nodes and the operators that went into it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "report/model/inputs.h"

namespace torchprof {

struct GeneratedCall {
  bool is_kernel = false;    // false for a call of an operator, such as a matrix product
  bool runs_on_cpu = false;  // a kernel in C++
  Inputs inputs;             // only for a kernel; empty if any is unknown, as a symbolic size is
  std::vector<std::string> source_nodes;
  std::vector<std::string> operators;
};

struct GeneratedFile {
  bool is_backward = false;
  std::map<int, GeneratedCall> calls;  // by line number
};

GeneratedFile parse_generated_file(std::string_view source);

}  // namespace torchprof

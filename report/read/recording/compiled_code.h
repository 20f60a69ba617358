// Traces compiled work back to the model. A span inside compiled code has a stack that ends in a file that
// Inductor generated. This gives the span the stack and module that the work would have had uncompiled, and
// gives a generated kernel its inputs.
#pragma once

#include "collector/reader/recording_reader.h"
#include "report/model/profile.h"
#include "report/read/recording/compiled_files.h"

namespace torchprof {

class CompiledCode {
 public:
  void add(const Recording& recording);
  // Whether generated code is launching one of its kernels at this stack.
  bool launches_kernel(const Stacks& stacks, StackIndex stack);
  // Call once the process's spans are nested and linked. Covers the process's graph captures too.
  void trace_to_source(Process& process, Profile& profile);

 private:
  class Tracer;
  struct Place {
    const CompiledFile* file = nullptr;
    StackIndex stack{};  // ends in the generated file's frame
  };

  Place find(const Stacks& stacks, StackIndex stack);

  CompiledFiles files_;
  std::unordered_map<StackIndex, Place> places_;
  std::vector<std::string> library_folders_;
  std::vector<std::string> package_folders_;
};

}  // namespace torchprof

// Makes a span for each launch that no operator made, such as that of a Triton kernel. The span is named
// after the kernel and has the launch's stack, so every analysis can treat it as an operator.
#pragma once

#include "report/read/recording/compiled_code.h"
#include "report/read/recording/recorded_stacks.h"

namespace torchprof {

// What reading the GPU part of one recording needs.
struct LaunchContext {
  const Recording& recording;
  const ClockLine& clock;
  const StackIndices& stacks;
  CompiledCode& compiled_code;
  Process& process;
  Profile& profile;

  // An operator that calls back into Python keeps its launches, unless it is running compiled code.
  [[nodiscard]] bool deserves_span(StackIndex stack, bool inside_operator) const {
    return stack != StackIndex::kNone &&
           (!inside_operator || compiled_code.launches_kernel(profile.stacks, stack));
  }
  [[nodiscard]] NameIndex name_for(const DeviceEvent& work) const;
};

// Call before the process's spans are nested.
void add_launch_spans(const LaunchContext& context, const GpuActivity& gpu);

}  // namespace torchprof

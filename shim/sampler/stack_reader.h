// Reads one other thread's Python stack while that thread runs. A read that is not a consistent chain of
// valid frames is torn. It is tried again a few times, because dropping it would undercount busy code.
#pragma once

#include "shim/sampler/code_cache.h"
#include "shim/sampler/interpreter.h"

namespace torchprof {

struct SampledStack {
  StackNode node{};
  bool holds_gil = false;
  bool calls_operator = false;  // the thread's latest operator was called by the instruction that it is at
  bool is_importing = false;
  bool has_left_python = false;
};

class StackReader {
 public:
  // Returns nullopt if every attempt was torn, or the tree is full.
  std::optional<SampledStack> read(const PythonThread& thread, const Interpreter& interpreter,
                                   CodeCache& codes, StackTree& stacks);

 private:
  struct Frame {
    Address code = 0;
    uint32_t position = 0;
    SampledStack stack;  // up to and including this frame
    bool compiling = false;
  };

  bool copy_frames(const PythonThread& thread, SampledStack& found);
  bool name_frames(CodeCache& codes, StackTree& stacks);

  MemoryCopy memory_;
  std::vector<Frame> frames_;  // outermost first
  std::vector<Frame> named_;   // the previous stack, whose outer frames are usually still the same
  uint64_t named_version_ = 0;
  Address root_ = 0;  // the code of the outermost frame
};

}  // namespace torchprof

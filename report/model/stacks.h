// Where in the program things were called from. Stacks share their callers, so together they form a tree.
#pragma once

#include <cstdint>
#include <string>

#include "report/model/intern_table.h"

namespace torchprof {

enum class FrameIndex : uint32_t { kNone };
enum class ModuleIndex : uint32_t { kNone };
enum class StackIndex : uint32_t { kNone };

struct Frame {
  std::string file;  // for native code with no debug information, its program or library
  std::string function;
  int line = 0;                // 0 if unknown
  bool at_definition = false;  // the line is the function's `def`, which is all that torch.profiler knows
  bool users = false;          // it is neither PyTorch's, the standard library's nor generated

  auto operator<=>(const Frame&) const = default;
};

// An nn.Module.
struct Module {
  ModuleIndex parent{};
  std::string model;  // the outermost one's type, and "#2" or the like if another of that type was alive
  std::string path;   // as named_modules() gives it: empty for the model itself
  std::string type;

  auto operator<=>(const Module&) const = default;
};

// The innermost frame of a stack.
struct Call {
  StackIndex caller{};
  FrameIndex frame{};
  ModuleIndex module{};  // if this frame is PyTorch's call of a module

  auto operator<=>(const Call&) const = default;
};

class Stacks {
 public:
  FrameIndex intern(Frame frame) { return frames_.intern(std::move(frame)); }
  ModuleIndex intern(Module module) { return modules_.intern(std::move(module)); }
  StackIndex intern(const Call& call);

  const Frame& operator[](FrameIndex index) const { return frames_[index]; }
  const Module& operator[](ModuleIndex index) const { return modules_[index]; }
  const Call& operator[](StackIndex index) const { return calls_[index]; }
  // With the one that means none. A caller's index is lower than its callee's, and a parent's than its
  // child's.
  [[nodiscard]] size_t size() const { return calls_.size(); }
  [[nodiscard]] size_t module_count() const { return modules_.size(); }

  // The innermost of each.
  [[nodiscard]] FrameIndex users_frame(StackIndex stack) const { return facts(stack).users_frame; }
  [[nodiscard]] ModuleIndex module(StackIndex stack) const { return facts(stack).module; }
  [[nodiscard]] bool is_compiling(StackIndex stack) const { return facts(stack).compiling; }

 private:
  struct Facts {
    FrameIndex users_frame{};
    ModuleIndex module{};
    bool compiling = false;
  };
  [[nodiscard]] const Facts& facts(StackIndex stack) const { return facts_[static_cast<size_t>(stack)]; }

  InternTable<Frame, FrameIndex> frames_;
  InternTable<Module, ModuleIndex> modules_;
  InternTable<Call, StackIndex> calls_;
  std::vector<Facts> facts_ = {{}};
};

}  // namespace torchprof

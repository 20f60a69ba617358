// Interned call stacks. Each stack points to its caller's stack, so together they form a tree.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "report/model/intern_table.h"

namespace torchprof {

enum class FrameIndex : uint32_t { kNone };
enum class ModuleIndex : uint32_t { kNone };
enum class StackIndex : uint32_t { kNone };

struct Frame {
  std::string file;  // for native code without debug information, the executable or library
  std::string function;
  int line = 0;                // 0 if unknown
  bool at_definition = false;  // `line` is the function's `def`, which is all that torch.profiler knows
  bool users = false;          // not PyTorch, the standard library or generated code
  std::string package;         // see package_of(); Stacks::intern() sets it

  // Whether the user wrote the code, and did not only install it.
  [[nodiscard]] bool is_own() const { return users && package.empty(); }
  auto operator<=>(const Frame&) const = default;
};

// For example, "train.py:12 in main" or "Image.py:1420 in Image.filter (PIL)".
std::string readable_frame(const Frame& frame);

// An nn.Module.
struct Module {
  ModuleIndex parent{};
  std::string model;  // the root module's type, with a suffix such as "#2" if several were alive
  std::string path;   // as named_modules() gives it: empty for the model itself
  std::string type;

  // For example, "GPT.layers.3".
  [[nodiscard]] std::string full_path() const { return path.empty() ? model : model + "." + path; }
  [[nodiscard]] const std::string& label() const { return path.empty() ? model : path; }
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
  FrameIndex intern(Frame frame);
  ModuleIndex intern(Module module) { return modules_.intern(std::move(module)); }
  StackIndex intern(const Call& call);

  const Frame& operator[](FrameIndex index) const { return frames_[index]; }
  const Module& operator[](ModuleIndex index) const { return modules_[index]; }
  const Call& operator[](StackIndex index) const { return calls_[index]; }
  [[nodiscard]] std::optional<Frame> find(FrameIndex index) const {
    return index == FrameIndex::kNone ? std::nullopt : std::optional(frames_[index]);
  }
  // Counts include the kNone entry. A caller or parent always has a lower index than its callee or child.
  [[nodiscard]] size_t size() const { return calls_.size(); }
  [[nodiscard]] size_t module_count() const { return modules_.size(); }

  // The innermost user frame and the innermost module of a stack.
  [[nodiscard]] FrameIndex users_frame(StackIndex stack) const { return facts(stack).users_frame; }
  [[nodiscard]] std::optional<Frame> users_line(StackIndex stack) const { return find(users_frame(stack)); }
  // The innermost frame that the user wrote. If there is none, users_frame() serves.
  [[nodiscard]] FrameIndex own_frame(StackIndex stack) const {
    return facts(stack).own_frame != FrameIndex::kNone ? facts(stack).own_frame : users_frame(stack);
  }
  [[nodiscard]] ModuleIndex module(StackIndex stack) const { return facts(stack).module; }
  [[nodiscard]] bool is_compiling(StackIndex stack) const { return facts(stack).compiling; }

 private:
  struct Facts {
    FrameIndex users_frame{};
    FrameIndex own_frame{};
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

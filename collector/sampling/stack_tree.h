// The sampled stacks of one process, in memory. Sampling begins before its file exists, so a stack is written
// only when a record first refers to it. The tree has a size limit. Not thread-safe.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "collector/recording/journal.h"

namespace torchprof {

enum class FunctionId : uint32_t {};
enum class StackNode : uint32_t { kRoot };

class StackTree {
 public:
  // Both functions return nullopt if the tree is full.
  std::optional<FunctionId> function(const std::string& file, const std::string& name);
  std::optional<StackNode> call(StackNode caller, FunctionId function, int line);

  // Writes the frames that are not in the file yet. Returns kNone for the root, and if there is no room.
  StackId write(StackNode stack, Journal& journal, const FileHeader& file);

 private:
  using Texts = std::map<std::string, NameId>;
  struct Function {
    Texts::iterator file;
    Texts::iterator name;
  };
  struct Node {
    StackNode caller{};
    FunctionId function{};
    int line = 0;
    StackId written{};
  };

  Texts texts_;
  std::vector<Function> functions_;
  std::unordered_map<uint64_t, FunctionId> function_ids_;
  std::vector<Node> nodes_ = {{}};
  std::unordered_map<uint64_t, StackNode> node_ids_;
};

}  // namespace torchprof

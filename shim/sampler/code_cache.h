// Copies of the code objects that sampled frames refer to. An address identifies a code object only within
// one Python epoch, so the cache is emptied when the epoch changes.
#pragma once

#include <string>
#include <unordered_map>

#include "collector/sampling/stack_tree.h"
#include "shim/sampler/memory_copy.h"

namespace torchprof {

struct CopiedCode {
  FunctionId function{};
  int first_line = 0;
  std::string line_table;
  bool suspends = false;     // a generator or a coroutine
  bool is_compiler = false;  // see is_compilers_frame()
  bool is_import = false;
};

class CodeCache {
 public:
  explicit CodeCache(StackTree& stacks) : stacks_(stacks) {}

  // Returns null unless `code` is a valid code object.
  const CopiedCode* find(Address code);
  // `position` is as in PythonFrame. See line_at() for the result.
  static std::optional<int> line_of(const CopiedCode& copy, Address code, uint32_t position);

  // Empties the cache if a code object has been freed since the last call. Returns whether that happened.
  bool forget_if_stale();
  void forget();
  // Changes whenever the cache is emptied.
  [[nodiscard]] uint64_t version() const { return version_; }

 private:
  StackTree& stacks_;
  std::unordered_map<Address, CopiedCode> codes_;
  uint64_t epoch_ = 0;
  uint64_t version_ = 0;
};

}  // namespace torchprof

// Repairs the invalid JSON that torch.profiler is known to write: stray quotes and backslashes, raw control
// bytes, missing values, inf and nan. Valid JSON keeps its meaning.
#pragma once

#include <string>

namespace torchprof {

class JsonRepair {
 public:
  // Returns repaired text, valid until the next call. Unless `flush` is set, the end of `more` is held back
  // for the next call, because its repair can depend on the text that follows.
  const std::string& repair(std::string_view more, bool flush);

  [[nodiscard]] bool repaired() const { return repaired_; }
  [[nodiscard]] bool in_string() const { return in_string_; }

 private:
  // These two functions repair the start of `rest`, and return the number of bytes consumed.
  size_t repair_in_string(std::string_view rest);
  size_t repair_between_strings(std::string_view rest);
  void replace_with(std::string_view text);

  std::string raw_;
  std::string text_;
  bool in_string_ = false;
  bool wants_value_ = false;
  bool repaired_ = false;
};

}  // namespace torchprof

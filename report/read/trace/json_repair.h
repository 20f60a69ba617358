// Mends the faults that torch.profiler is known to write, which no parser accepts: stray quotes and
// backslashes, raw control bytes, missing values, inf and nan. Valid JSON passes through unchanged.
#pragma once

#include <string>

namespace torchprof {

class JsonRepair {
 public:
  // Returns the next stretch, which lasts until the next call. It holds back the end of `more`, whose meaning
  // can depend on what follows, unless that `is_settled`.
  const std::string& mend(std::string_view more, bool is_settled);

  [[nodiscard]] bool mended() const { return mended_; }
  [[nodiscard]] bool in_string() const { return in_string_; }

 private:
  // Each mends the start of `rest`, and returns how much of it that was.
  size_t mend_in_string(std::string_view rest);
  size_t mend_between_strings(std::string_view rest);
  void replace_with(std::string_view text);

  std::string raw_;
  std::string text_;
  bool in_string_ = false;
  bool wants_value_ = false;
  bool mended_ = false;
};

}  // namespace torchprof

// One run of another program, whose standard output is read here. No shell is involved, and it does not touch
// our standard input.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

namespace torchprof {

using Words = std::vector<std::string>;

class Subprocess {
 public:
  enum class Errors { kKept, kShown };

  // Throws if it cannot be run.
  Subprocess(const std::string& program, Words words, Errors errors = Errors::kKept,
             std::string_view input = {});
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Fewer bytes than asked only at the end.
  std::string read(size_t bytes);
  // Stops reading, and waits for the program. Returns why it failed, or nothing.
  std::string finish();

 private:
  std::string program_;
  pid_t child_ = 0;
  int output_ = -1;
  int errors_ = -1;
};

}  // namespace torchprof

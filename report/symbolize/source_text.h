// The text of the program's lines, read from its files at rendering. No text is better than another
// version's.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

struct Excerpt {
  int first_line = 0;
  std::vector<std::string> lines;  // valid UTF-8, and cut short if very long
};

class SourceText {
 public:
  // With `copies`, only those are read: see copied_files.h.
  SourceText(Nanos run_began, std::string copies) : run_began_(run_began), copies_(std::move(copies)) {}

  // Nothing unless `file` is the absolute path of a regular file of modest size, unchanged since the run
  // began.
  std::optional<Excerpt> around(const std::string& file, int line);

 private:
  Nanos run_began_;
  std::string copies_;
  std::map<std::string, std::string> files_;  // empty for those that were refused
};

}  // namespace torchprof

// Reads excerpts of the program's source files when the report is rendered. A file that has changed since the
// run began is never read, because its lines may no longer match the recorded line numbers.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "collector/base/clock.h"
#include "report/io/kept_quotes.h"

namespace torchprof {

struct Excerpt {
  int first_line = 0;
  std::vector<std::string> lines;  // valid UTF-8, and cut short if very long

  // Empty if the excerpt lacks that line.
  [[nodiscard]] std::string text_of(int line) const {
    const auto position = static_cast<size_t>(line - first_line);
    return position < lines.size() ? lines[position] : "";
  }
};

class SourceText {
 public:
  // If `copies` names a folder, only the copies in that folder are read: see copied_files.h.
  SourceText(Nanos run_began, std::string copies, KeptQuotes& kept)
      : run_began_(run_began), copies_(std::move(copies)), kept_(kept) {}

  // Returns nothing unless the excerpt was kept, or `file` is the absolute path of a regular file of modest
  // size, unchanged since the run began.
  std::optional<Excerpt> around(const std::string& file, int line);

 private:
  Nanos run_began_;
  std::string copies_;
  KeptQuotes& kept_;
  std::map<std::string, std::string> files_;  // each file's text; empty if the file cannot be quoted
};

}  // namespace torchprof

// A file that appears whole or not at all: it is written to a hidden draft, which commit() renames. Two
// writers of one file never share a draft, and a draft left by a killed writer is reused by the next writer.
#pragma once

#include <filesystem>
#include <memory>

#include "collector/reader/open_file.h"

namespace torchprof {

class AtomicFile {
 public:
  // The draft goes in `staging`, by default in the target's folder.
  explicit AtomicFile(std::filesystem::path target, const std::filesystem::path& staging = {});
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  void append(std::string_view bytes) const;
  // For writing that append() cannot do. Such writes count towards the limit only through count_bytes().
  [[nodiscard]] const OpenFile& file() const { return *file_; }
  void count_bytes(uint64_t bytes) const;
  void commit() const;

  // From now on, append() fails with ENOSPC once this process has written more than `bytes` in all.
  static void limit_total_bytes(uint64_t bytes);

 private:
  [[nodiscard]] bool has_draft_name() const;

  std::filesystem::path target_;
  std::filesystem::path draft_;
  std::unique_ptr<OpenFile> file_;
  mutable uint64_t appended_ = 0;
};

void copy_atomically(const OpenFile& source, const std::filesystem::path& target);

}  // namespace torchprof

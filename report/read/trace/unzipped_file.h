// A file's bytes, unzipped if it is gzip data: by ISA-L where the build has it, and otherwise by zlib.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <vector>

#include "collector/reader/open_file.h"

namespace torchprof {

// It throws std::system_error, or std::runtime_error with the cause alone.
class UnzippedFile {
 public:
  explicit UnzippedFile(const std::filesystem::path& path);
  ~UnzippedFile();

  // Fills `room` unless the file ends first, and returns how much of it.
  size_t read(std::span<char> room);
  // Once it has ended: that was in the middle of its gzip data.
  [[nodiscard]] bool is_cut_short() const { return member_ != nullptr; }

 private:
  class Member;

  bool has_input(size_t bytes);
  bool begin_member();
  void copy_into(std::span<char>& room);
  void unzip_into(std::span<char>& room);

  OpenFile file_;
  std::vector<char> buffer_;
  std::span<char> input_;  // what is left in the buffer
  bool zipped_ = false;
  std::unique_ptr<Member> member_;  // null between two
  uint64_t bytes_in_ = 0;
  uint64_t bytes_out_ = 0;
};

}  // namespace torchprof

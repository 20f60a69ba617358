// Reads a file, decompressing it if it is gzip or Zstandard data. For gzip, uses ISA-L if the build has it,
// and otherwise zlib.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "collector/reader/open_file.h"
#include "report/read/trace/zstd_stream.h"

namespace torchprof {

// Methods throw std::system_error, or std::runtime_error with a message that omits the file name.
class UnzippedFile {
 public:
  explicit UnzippedFile(const std::filesystem::path& path);
  ~UnzippedFile();

  // Fills `room` unless the file ends first. Returns the number of bytes read.
  size_t read(std::span<char> room);
  // After the end of the file: whether the file ended in the middle of a gzip member or a Zstandard frame.
  [[nodiscard]] bool is_cut_short() const { return is_in_member(); }

 private:
  class Member;

  [[nodiscard]] bool is_in_member() const { return member_ != nullptr || frame_.has_value(); }
  bool has_input(size_t bytes);
  bool begin_member();
  void copy_into(std::span<char>& room);
  void unzip_into(std::span<char>& room);

  OpenFile file_;
  std::vector<char> buffer_;
  std::span<char> input_;  // what is left in the buffer
  bool zipped_ = false;
  std::unique_ptr<Member> member_;  // null between members
  std::optional<ZstdStream> frame_;
  uint64_t bytes_in_ = 0;
  uint64_t bytes_out_ = 0;
};

}  // namespace torchprof

// A trace file's text as a RapidJSON stream, a block at a time: unzipped, without a byte order mark, and with
// the faults mended that torch.profiler is known to write. Valid JSON passes through unchanged.
#pragma once

#include <zlib.h>

#include <filesystem>
#include <memory>
#include <string>

namespace torchprof {

class MendedText {
 public:
  // This and Take throw std::runtime_error with the cause alone.
  explicit MendedText(const std::filesystem::path& path);

  using Ch = char;
  [[nodiscard]] char Peek() const { return *next_; }  // 0 at the end
  char Take() {
    const char taken = *next_;
    if (taken != 0 && *++next_ == 0) refill();
    return taken;
  }
  [[nodiscard]] size_t Tell() const { return passed_ + static_cast<size_t>(next_ - text_.data()); }
  // RapidJSON names these, but calls them only to parse in place.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*unused*/) {}
  static size_t PutEnd(char* /*unused*/) { return 0; }

  [[nodiscard]] bool mended() const { return mended_; }
  [[nodiscard]] bool gzip_cut_short() const { return gzip_cut_short_; }

 private:
  void refill();
  void read_block();
  // Each mends the start of `rest`, and returns how much of it that was.
  size_t mend_in_string(std::string_view rest);
  size_t mend_between_strings(std::string_view rest);
  void replace_with(std::string_view text);

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::string raw_;
  std::string text_;
  const char* next_ = nullptr;
  size_t passed_ = 0;
  bool at_end_ = false;
  bool in_string_ = false;
  bool wants_value_ = false;
  bool mended_ = false;
  bool gzip_cut_short_ = false;
};

}  // namespace torchprof

// Decompresses Zstandard data with the system's libzstd. The library is loaded at first use, because
// torchprof must also start on hosts that lack it.
#pragma once

#include <memory>
#include <span>

namespace torchprof {

// Methods throw std::runtime_error, with a message that omits the file name.
class ZstdStream {
 public:
  ZstdStream();

  // Advances `input` and `room` past the bytes used. Returns whether a frame has ended.
  bool unzip(std::span<char>& input, std::span<char>& room);

 private:
  std::shared_ptr<void> stream_;
};

}  // namespace torchprof

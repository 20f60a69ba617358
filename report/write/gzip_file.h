// Writes one ordinary gzip member, compressing its blocks on several cores.
#pragma once

#include <deque>
#include <future>
#include <string>

#include "report/draft_file.h"

namespace torchprof {

class GzipFile {
 public:
  // A good size for write().
  static constexpr size_t kBlockBytes = 2 << 20;

  GzipFile(const std::filesystem::path& target, const std::filesystem::path& workshop);
  void write(std::string block);
  void publish();

 private:
  struct Block {
    std::string deflated;
    uint32_t checksum;
    size_t length;
  };

  static Block compress(const std::string& text);
  void drain_to(size_t pending);

  DraftFile file_;
  std::deque<std::future<Block>> pending_;
  uint32_t checksum_ = 0;
  uint32_t length_ = 0;  // modulo 2^32, as gzip has it
};

}  // namespace torchprof

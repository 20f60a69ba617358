// Writes one ordinary gzip member, compressing its blocks on several cores.
#pragma once

#include <deque>
#include <future>

#include "report/io/atomic_file.h"
#include "report/write/trace/deflate.h"
#include "report/write/trace/text_block.h"

namespace torchprof {

class GzipFile {
 public:
  // A good size for write().
  static constexpr size_t kBlockBytes = 1 << 20;

  GzipFile(const std::filesystem::path& target, const std::filesystem::path& staging);
  void write(TextBlock block);
  void commit();

 private:
  void drain_to(size_t pending);

  AtomicFile file_;
  std::deque<std::future<DeflatedPart>> pending_;
  uint32_t checksum_ = 0;
  uint32_t length_ = 0;  // modulo 2^32, as gzip has it
};

}  // namespace torchprof

// Writes a standard single-member gzip file, compressing its blocks in parallel.
#pragma once

#include <deque>
#include <future>

#include "report/io/atomic_file.h"
#include "report/write/trace/deflate.h"
#include "report/write/trace/text_block.h"

namespace torchprof {

class GzipFile {
 public:
  // The recommended size of the blocks passed to write().
  static constexpr size_t kBlockBytes = 1 << 20;

  GzipFile(const std::filesystem::path& target, const std::filesystem::path& staging);
  void write(TextBlock block);
  void commit();

 private:
  void drain_to(size_t pending);

  AtomicFile file_;
  std::deque<std::future<DeflatedPart>> pending_;
  uint32_t checksum_ = 0;
  uint32_t length_ = 0;  // the uncompressed size modulo 2^32, as the gzip trailer stores it
};

}  // namespace torchprof

#include "report/write/trace/gzip_file.h"

#include <zlib.h>

#include <algorithm>

#include "report/io/async.h"

namespace torchprof {

using namespace std::string_view_literals;

GzipFile::GzipFile(const std::filesystem::path& target, const std::filesystem::path& staging)
    : file_(target, staging) {
  file_.append("\x1f\x8b\x08\0\0\0\0\0\0\x03"sv);  // the gzip header: deflate, no timestamp, Unix
}

void GzipFile::write(TextBlock block) {
  static const size_t kMaxPending = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  drain_to(kMaxPending);
  pending_.push_back(run_async([block = std::move(block)] { return deflate_part(block.view()); }));
}

void GzipFile::drain_to(size_t pending) {
  for (; pending_.size() > pending; pending_.pop_front()) {
    const DeflatedPart part = pending_.front().get();
    file_.append(part.bytes);
    checksum_ =
        static_cast<uint32_t>(crc32_combine(checksum_, part.checksum, static_cast<z_off_t>(part.length)));
    length_ += static_cast<uint32_t>(part.length);
  }
}

void GzipFile::commit() {
  drain_to(0);
  std::string trailer("\x03\0"sv);  // an empty final block
  for (const uint32_t word : {checksum_, length_}) {
    for (int shift = 0; shift < 32; shift += 8) trailer += static_cast<char>(word >> shift);
  }
  file_.append(trailer);
  file_.commit();
}

}  // namespace torchprof

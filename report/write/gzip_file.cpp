#include "report/write/gzip_file.h"

#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>

namespace torchprof {

using namespace std::string_view_literals;

GzipFile::GzipFile(const std::filesystem::path& target, const std::filesystem::path& workshop)
    : file_(target, workshop) {
  file_.append("\x1f\x8b\x08\0\0\0\0\0\0\x03"sv);
}

// Each block is a raw deflate stream that ends on a byte and is not final, so blocks can be joined.
GzipFile::Block GzipFile::compress(const std::string& text) {
  z_stream stream{};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, 8, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  std::string deflated(deflateBound(&stream, text.size()) + 16, '\0');
  const auto* input = reinterpret_cast<const Bytef*>(text.data());
  stream.next_in = input;
  stream.avail_in = static_cast<uInt>(text.size());
  stream.next_out = reinterpret_cast<Bytef*>(deflated.data());
  stream.avail_out = static_cast<uInt>(deflated.size());
  deflate(&stream, Z_SYNC_FLUSH);
  deflated.resize(stream.total_out);
  deflateEnd(&stream);
  return {std::move(deflated), static_cast<uint32_t>(crc32_z(0, input, text.size())), text.size()};
}

void GzipFile::write(std::string block) {
  drain_to(std::clamp(std::thread::hardware_concurrency(), 1U, 8U));
  pending_.push_back(std::async(std::launch::async | std::launch::deferred, compress, std::move(block)));
}

void GzipFile::drain_to(size_t pending) {
  for (; pending_.size() > pending; pending_.pop_front()) {
    const Block block = pending_.front().get();
    file_.append(block.deflated);
    checksum_ =
        static_cast<uint32_t>(crc32_combine(checksum_, block.checksum, static_cast<z_off_t>(block.length)));
    length_ += static_cast<uint32_t>(block.length);
  }
}

void GzipFile::publish() {
  drain_to(0);
  std::string trailer("\x03\0"sv);  // an empty final block
  for (const uint32_t word : {checksum_, length_}) {
    for (int shift = 0; shift < 32; shift += 8) trailer += static_cast<char>(word >> shift);
  }
  file_.append(trailer);
  file_.publish();
}

}  // namespace torchprof

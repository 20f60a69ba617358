#include "report/read/trace/unzipped_file.h"

#include <fmt/core.h>

#ifdef TORCHPROF_ISAL
#include <isa-l/igzip_lib.h>
#else
#include <zlib.h>
#endif

#include <algorithm>

#include "report/read/trace/limits.h"

namespace torchprof {
namespace {

constexpr size_t kBufferBytes = 1 << 16;
constexpr const char* kDamaged = "its gzip data is damaged";

}  // namespace

// Decompresses one gzip member. A gzip file is a sequence of members.
class UnzippedFile::Member {
 public:
  // Advances `input` and `room` past the bytes used. Returns whether the member has ended.
  bool unzip(std::span<char>& input, std::span<char>& room) {
    stream_.next_in = reinterpret_cast<uint8_t*>(input.data());
    stream_.avail_in = static_cast<uint32_t>(input.size());
    stream_.next_out = reinterpret_cast<uint8_t*>(room.data());
    stream_.avail_out = static_cast<uint32_t>(room.size());
    const bool ended = advance();
    input = input.last(stream_.avail_in);
    room = room.last(stream_.avail_out);
    return ended;
  }

#ifdef TORCHPROF_ISAL
  Member() {
    isal_inflate_init(&stream_);
    isal_gzip_header_init(&header_);
  }

 private:
  // The header is read separately, because isal_inflate fails on a header split across two buffers.
  bool advance() {
    if (stream_.crc_flag != ISAL_GZIP_NO_HDR_VER) {
      const int status = isal_read_gzip_header(&stream_, &header_);
      if (status == ISAL_END_INPUT) return false;
      if (status != ISAL_DECOMP_OK) throw std::runtime_error(kDamaged);
      stream_.crc_flag = ISAL_GZIP_NO_HDR_VER;
    }
    if (isal_inflate(&stream_) != ISAL_DECOMP_OK) throw std::runtime_error(kDamaged);
    return stream_.block_state == ISAL_BLOCK_FINISH;
  }

  inflate_state stream_{};
  isal_gzip_header header_{};
#else
  Member() {
    constexpr int kGzipOnly = 16;
    if (inflateInit2(&stream_, MAX_WBITS + kGzipOnly) != Z_OK) throw std::bad_alloc();
  }
  ~Member() { inflateEnd(&stream_); }

 private:
  bool advance() {
    const int status = inflate(&stream_, Z_NO_FLUSH);
    if (status == Z_MEM_ERROR) throw std::bad_alloc();
    if (status != Z_OK && status != Z_BUF_ERROR && status != Z_STREAM_END) throw std::runtime_error(kDamaged);
    return status == Z_STREAM_END;
  }

  z_stream stream_{};
#endif
};

UnzippedFile::UnzippedFile(const std::filesystem::path& path) : file_(path, O_RDONLY), buffer_(kBufferBytes) {
  zipped_ = begin_member();
}

UnzippedFile::~UnzippedFile() = default;

size_t UnzippedFile::read(std::span<char> room) {
  const size_t wanted = room.size();
  zipped_ ? unzip_into(room) : copy_into(room);
  bytes_out_ += wanted - room.size();
  if (bytes_out_ > kFreeExpansionBytes && bytes_out_ / kMaxExpansion > bytes_in_) {
    throw std::runtime_error(
        fmt::format("it decompresses to over {} MB and over {} times its size, which is the limit; if it "
                    "really is a trace, decompress it first",
                    kFreeExpansionBytes / 1'000'000, kMaxExpansion));
  }
  return wanted - room.size();
}

bool UnzippedFile::has_input(size_t bytes) {
  if (input_.size() >= bytes) return true;
  bytes_in_ -= input_.size();
  input_ = std::span(buffer_).first(file_.read_at(bytes_in_, buffer_.data(), buffer_.size()));
  bytes_in_ += input_.size();
  return input_.size() >= bytes;
}

// Like gunzip, ignores trailing data that is not another member or frame.
bool UnzippedFile::begin_member() {
  if (has_input(2) && input_[0] == '\x1f' && input_[1] == '\x8b') member_ = std::make_unique<Member>();
  // pzstd writes a skippable frame before each frame.
  for (const std::string_view magic : {"\x28\xb5\x2f\xfd", "\x50\x2a\x4d\x18"}) {
    if (has_input(magic.size()) && std::string_view(input_.data(), magic.size()) == magic) frame_.emplace();
  }
  return is_in_member();
}

void UnzippedFile::copy_into(std::span<char>& room) {
  while (!room.empty() && has_input(1)) {
    const size_t size = std::min(room.size(), input_.size());
    std::ranges::copy(input_.first(size), room.begin());
    input_ = input_.subspan(size);
    room = room.subspan(size);
  }
}

void UnzippedFile::unzip_into(std::span<char>& room) {
  while (!room.empty() && (is_in_member() || begin_member())) {
    // The decompressor may still have buffered output after it has consumed all the input.
    const bool has_more = has_input(1);
    if (frame_ ? frame_->unzip(input_, room) : member_->unzip(input_, room)) {
      member_.reset();
      frame_.reset();
    } else if (!has_more) {
      return;
    }
  }
}

}  // namespace torchprof

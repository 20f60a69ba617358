// An open file, for code that runs outside the job. Failures throw an exception that names the file.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <filesystem>
#include <string_view>
#include <system_error>

namespace torchprof {

class OpenFile {
 public:
  OpenFile(std::filesystem::path path, int flags)
      : path_(std::move(path)), descriptor_(open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
    if (descriptor_ < 0) fail();
  }
  OpenFile(const OpenFile&) = delete;
  OpenFile& operator=(const OpenFile&) = delete;
  ~OpenFile() { close(descriptor_); }

  // Returns fewer bytes than asked only at the end of the file.
  size_t read_at(size_t offset, void* into, size_t bytes) const {
    size_t done = 0;
    while (done < bytes) {
      const ssize_t got =
          pread(descriptor_, static_cast<char*>(into) + done, bytes - done, off_t(offset + done));
      if (got < 0 && errno != EINTR) fail();
      if (got == 0) break;
      if (got > 0) done += static_cast<size_t>(got);
    }
    return done;
  }

  void append(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ssize_t put = write(descriptor_, bytes.data(), bytes.size());
      if (put < 0 && errno != EINTR) fail();
      if (put > 0) bytes.remove_prefix(static_cast<size_t>(put));
    }
  }

  void append_all_of(const OpenFile& other) const {
    std::string block(1 << 20, '\0');
    for (size_t offset = 0, got = 0; (got = other.read_at(offset, block.data(), block.size())) > 0;
         offset += got)
      append(std::string_view(block).substr(0, got));
  }

  void write_at(size_t offset, std::string_view bytes) const {
    if (lseek(descriptor_, static_cast<off_t>(offset), SEEK_SET) < 0) fail();
    append(bytes);
  }

  void resize(size_t bytes) const {
    if (ftruncate(descriptor_, static_cast<off_t>(bytes)) != 0) fail();
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  [[noreturn]] void fail() const { throw std::system_error(errno, std::generic_category(), path_.string()); }

  std::filesystem::path path_;
  int descriptor_;
};

}  // namespace torchprof

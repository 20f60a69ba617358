#include "collector/recording/mapped_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>

#include "collector/base/host.h"

namespace torchprof {
namespace {

constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, since Linux 5.14
constexpr size_t kMinPageBytes = 4096;

// Makes the kernel do each page's first write: on a full disk it returns an error where we would get SIGBUS.
bool reserve(std::byte* start, size_t bytes) {
  if (madvise(start, bytes, kPopulateWrite) == 0) return true;
  if (errno == EFAULT || errno == ENOMEM) return false;
  for (std::byte* page = start; page < start + bytes; page += kMinPageBytes) {
    if (syscall(SYS_getcpu, page, nullptr, nullptr) != 0) return false;
    std::memset(page, 0, sizeof(unsigned));
  }
  return true;
}

// Writing zeros fills the page cache in bulk, at less than half the cost of faulting each page in. truncate()
// is the fallback for a process that has run out of file descriptors.
int extend(const std::string& path, size_t from, size_t to) {
  static std::array<char, 64 << 10> zeros;
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC);
  for (ssize_t put = 0; file >= 0 && from < to; from += static_cast<size_t>(put)) {
    put = pwrite(file, zeros.data(), std::min(zeros.size(), to - from), static_cast<off_t>(from));
    if (put <= 0) break;
  }
  if (file >= 0) close(file);
  return from == to || truncate(path.c_str(), static_cast<off_t>(to)) == 0 ? 0 : errno;
}

}  // namespace

int MappedFile::create(const std::string& path, size_t first_bytes, size_t max_bytes) {
  // Under `ulimit -v`, map at most 1/128 of the address space, to leave the rest to the job.
  rlimit address_space{RLIM_INFINITY, RLIM_INFINITY};
  getrlimit(RLIMIT_AS, &address_space);
  max_size_ = std::max(first_bytes, std::min<size_t>(max_bytes, address_space.rlim_cur / 128));
  path_ = path;
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
  if (file < 0) return errno;
  // Retry, because a reader holds the lock briefly to test whether the writer is alive.
  for (int attempt = 0; attempt < 100 && flock(file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
       ++attempt) {
    usleep(100);
  }
  void* mapping = mmap(nullptr, max_size_, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  int error = mapping == MAP_FAILED ? errno : 0;
  close(file);
  if (error == 0) {
    data_ = static_cast<std::byte*>(mapping);
    madvise(data_, max_size_, MADV_DONTDUMP);
    error = grow(first_bytes);
  }
  if (error != 0) {
    unmap();
    unlink(path.c_str());
  }
  return error;
}

int MappedFile::grow(size_t bytes) {
  const size_t size = size_ + bytes;
  if (size > max_size_ || size > file_size_limit()) return EFBIG;
  if (const int error = extend(path_, size_, size)) return error;
  if (!reserve(data_ + size_, bytes)) return ENOSPC;
  size_ = size;
  return 0;
}

void MappedFile::page_out(void* start, size_t bytes) { madvise(start, bytes, MADV_DONTNEED); }

void MappedFile::unmap() {
  if (data_ != nullptr) munmap(data_, max_size_);
  data_ = nullptr;
  size_ = 0;
}

bool has_live_writer(int descriptor) {
  if (flock(descriptor, LOCK_SH | LOCK_NB) != 0) return errno == EWOULDBLOCK;
  flock(descriptor, LOCK_UN);
  return false;
}

}  // namespace torchprof

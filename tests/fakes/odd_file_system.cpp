// A library to preload. It makes $ODD_FOLDER behave like a file system that tests cannot mount. $ODD_KIND is
// one of:
//   nfs          statfs reports NFS, and a shared mapping aborts the program
//   unmappable   shared mappings are refused
//   old-kernel   madvise has no MADV_POPULATE_WRITE in any folder, as before Linux 5.14
//   local-locks  a lock does not exclude other processes, as between the nodes of some network file systems;
//   and
//                the first rename to summary.json waits for as long as the file $ODD_GATE exists
#include <dlfcn.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <string>

namespace {

bool is(std::string_view kind) { return kind == std::getenv("ODD_KIND"); }

bool inside(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::canonical(path, ignored).string().starts_with(std::getenv("ODD_FOLDER"));
}

template <typename Function>
Function* real(Function* /*ours*/, const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

int statfs(const char* path, struct statfs* result) noexcept {
  const int status = real(statfs, "statfs")(path, result);
  if (status == 0 && is("nfs") && inside(path)) result->f_type = 0x6969;
  return status;
}

void* mmap(void* address, size_t length, int protection, int flags, int file, off_t offset) noexcept {
  if ((flags & MAP_SHARED) != 0 && (is("nfs") || is("unmappable")) &&
      inside("/proc/self/fd/" + std::to_string(file))) {
    if (is("nfs")) std::abort();  // real NFS accepts the mapping, so a test would otherwise not notice it
    errno = ENODEV;
    return MAP_FAILED;
  }
  return real(mmap, "mmap")(address, length, protection, flags, file, offset);
}

int madvise(void* address, size_t length, int advice) noexcept {
  if (advice != 23 || !is("old-kernel")) return real(madvise, "madvise")(address, length, advice);
  errno = EINVAL;
  return -1;
}

int flock(int file, int operation) noexcept {
  if (is("local-locks") && inside("/proc/self/fd/" + std::to_string(file))) return 0;
  return real(flock, "flock")(file, operation);
}

int rename(const char* from, const char* to) noexcept {
  const char* gate = std::getenv("ODD_GATE");
  if (gate != nullptr && std::string_view(to).ends_with("/summary.json") && truncate(gate, 1) == 0) {
    while (access(gate, F_OK) == 0) usleep(1000);
  }
  return real(rename, "rename")(from, to);
}

// Provides what Linux has and qemu's user mode lacks. scripts/test-arm links this into torchprof with --wrap.
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <span>
#include <string_view>

namespace {

pid_t* own_tid;  // in glibc's record of the main thread

// In a forked child, qemu does not update the thread's id in that record.
[[gnu::constructor]] void correct_tid_after_forks() {
  own_tid = reinterpret_cast<pid_t*>(pthread_self());  // NOLINT(performance-no-int-to-ptr)
  while (*own_tid != gettid()) ++own_tid;
  pthread_atfork(nullptr, nullptr, [] { *own_tid = gettid(); });
}

}  // namespace

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming,performance-no-int-to-ptr): the
// linker's names
extern "C" {

long __real_syscall(long number, ...);
int __real_clone(int (*function)(void*), void* stack, int flags, void* argument, ...);

// With larger pages than the host has, qemu maps only the part of a file that exists already.
void* __wrap_mmap(void* address, size_t bytes, int protection, int flags, int file, off_t offset) {
  struct stat status {};
  const bool lengthened = (flags & MAP_SHARED) != 0 && fstat(file, &status) == 0 && status.st_size == 0 &&
                          ftruncate(file, offset + static_cast<off_t>(bytes)) == 0;
  const long mapping = __real_syscall(SYS_mmap, address, bytes, protection, flags, file, offset);
  return lengthened && ftruncate(file, 0) != 0 ? MAP_FAILED : reinterpret_cast<void*>(mapping);
}

// qemu makes up /proc/self/stat, with no start time. It leaves the main thread's file alone.
int __wrap_open(const char* path, int flags, mode_t mode) {
  std::array<char, 64> of_thread{};
  snprintf(of_thread.data(), of_thread.size(), "/proc/self/task/%d/stat", getpid());
  return openat(AT_FDCWD, std::string_view(path) == "/proc/self/stat" ? of_thread.data() : path, flags, mode);
}

// qemu has no process_vm_readv, but a guest's addresses are the host's. No buffer is filled from two ranges.
long __wrap_syscall(long number, long a, long b, long c, long d, long e, long f) {
  if (number != SYS_process_vm_readv) return __real_syscall(number, a, b, c, d, e, f);
  const int memory = openat(AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
  const auto* from = reinterpret_cast<const iovec*>(d);
  long total = 0;
  size_t used = 0;
  for (const iovec& to : std::span(reinterpret_cast<const iovec*>(b), c)) {
    const ssize_t got = pread(memory, to.iov_base, to.iov_len,
                              reinterpret_cast<off_t>(from->iov_base) + static_cast<off_t>(used));
    total += got > 0 ? got : 0;
    if (got != static_cast<ssize_t>(to.iov_len)) break;
    used = (used + to.iov_len) % from->iov_len;
    if (used == 0) ++from;
  }
  close(memory);
  if (total == 0) errno = EFAULT;
  return total == 0 ? -1 : total;
}

// qemu cannot share memory between processes. So the intermediate process is skipped, and the renderer is
// forked.
int __wrap_clone(int (*function)(void*), void* stack, int flags, void* argument, void* /*parent_tid*/,
                 void* /*tls*/, int* child_tid) {
  if ((flags & CLONE_FILES) != 0) return function(argument);
  if ((flags & CLONE_CHILD_CLEARTID) != 0) *child_tid = 0;
  return __real_clone(function, stack, SIGCHLD, argument);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming,performance-no-int-to-ptr)

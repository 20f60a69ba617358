#include "collector/control.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "collector/host.h"

namespace torchprof {

std::string control_path(const std::string& recording_folder) {
  return recording_folder + "/" + host_name() + ".control";
}

const ControlPage* map_control(const std::string& recording_folder) {
  static const ControlPage kSilent{};
  const std::string path = control_path(recording_folder);
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NOFOLLOW, 0600);
  if (file >= 0) {
    // Appending gives the page its disk space, and cannot undo an order if processes race to do it.
    if (lseek(file, 0, SEEK_END) == 0) std::ignore = write(file, &kSilent, sizeof kSilent);
    close(file);
  }
  const void* page = map_start(path, sizeof(ControlPage));
  return page != nullptr ? static_cast<const ControlPage*>(page) : &kSilent;
}

std::optional<Order> read_order(const ControlPage& page) {
  const uint64_t changes = observe(page.changes);
  const Order order = page.order;
  std::atomic_thread_fence(std::memory_order_acquire);
  if (changes == 0 || changes % 2 == 1 || observe(page.changes) != changes) return std::nullopt;
  return order;
}

int write_order(const std::string& recording_folder, const Order& order) {
  const int file = open(control_path(recording_folder).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return errno;
  flock(file, LOCK_EX);
  void* mapping = MAP_FAILED;
  errno = EIO;
  if (lseek(file, 0, SEEK_END) >= static_cast<off_t>(sizeof(ControlPage))) {
    mapping = mmap(nullptr, sizeof(ControlPage), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  }
  const int error = mapping == MAP_FAILED ? errno : 0;
  if (error == 0) {
    auto& page = *static_cast<ControlPage*>(mapping);
    publish(page.changes, page.changes | 1);
    std::atomic_thread_fence(std::memory_order_release);
    page.order = order;
    publish(page.changes, page.changes + 1);
    munmap(mapping, sizeof(ControlPage));
  }
  close(file);
  return error;
}

const void* map_start(const std::string& path, size_t bytes) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return nullptr;
  struct stat facts {};
  const bool usable =
      fstat(file, &facts) == 0 && facts.st_uid == geteuid() && facts.st_size >= static_cast<off_t>(bytes);
  void* mapping = usable ? mmap(nullptr, bytes, PROT_READ, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  return mapping == MAP_FAILED ? nullptr : mapping;
}

}  // namespace torchprof

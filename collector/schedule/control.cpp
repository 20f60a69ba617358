#include "collector/schedule/control.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <tuple>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/recording/disk_budget.h"
#include "collector/recording/recording_files.h"

namespace torchprof {
namespace {

uint64_t bytes_of_own_recordings(const std::string& folder) {
  uint64_t bytes = 0;
  for (const std::string& name : recorded_file_names(folder, host_name())) {
    struct stat file {};
    if (lstat(path_in(folder, name).c_str(), &file) == 0) bytes += static_cast<uint64_t>(file.st_size);
  }
  return bytes;
}

}  // namespace

std::string control_path(const std::string& recording_folder) {
  return recording_folder + "/" + host_name() + ".control";
}

ControlPage& open_control(const std::string& recording_folder, const std::string& earlier_recordings) {
  static constexpr ControlPage kEmpty{};
  static ControlPage unshared{};
  if (file_size_limit() < kChunkBytes) return unshared;
  const std::string path = control_path(recording_folder);
  constexpr int kFlags = O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW;
  int file = open(path.c_str(), kFlags | O_CREAT | O_EXCL, 0600);
  const uint64_t earlier_bytes = file >= 0 ? bytes_of_own_recordings(earlier_recordings) : 0;
  if (file < 0) file = open(path.c_str(), kFlags);
  if (file < 0) return unshared;
  // Appending reserves the page's disk space, and cannot overwrite a command if several processes race here.
  if (lseek(file, 0, SEEK_END) < static_cast<off_t>(sizeof kEmpty))
    std::ignore = write(file, &kEmpty, sizeof kEmpty);
  close(file);
  ControlPage* page = map_control(recording_folder);
  if (page == nullptr) return unshared;
  std::atomic_ref(page->recorded_bytes) += earlier_bytes;
  return *page;
}

ControlPage* map_control(const std::string& recording_folder) {
  return static_cast<ControlPage*>(
      map_start(control_path(recording_folder), sizeof(ControlPage), PROT_READ | PROT_WRITE));
}

void remove_recording(const std::string& path) {
  ControlPage* page = map_control(std::string(folder_of(path)));
  (page != nullptr ? DiskBudget(page->recorded_bytes, 0) : DiskBudget()).remove(path);
  if (page != nullptr) munmap(page, sizeof *page);
}

std::optional<ControlCommand> read_command(const ControlPage& page) {
  const uint64_t changes = load_acquire(page.changes);
  const ControlCommand command = page.command;
  std::atomic_thread_fence(std::memory_order_acquire);
  if (changes == 0 || changes % 2 == 1 || load_acquire(page.changes) != changes) return std::nullopt;
  return command;
}

int write_command(const std::string& recording_folder, const ControlCommand& command) {
  const int file = open(control_path(recording_folder).c_str(), O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return errno;
  flock(file, LOCK_EX);
  void* mapping = MAP_FAILED;
  errno = EIO;
  // An older release's control page ends after the command, so accept a file of that size.
  if (lseek(file, 0, SEEK_END) >= static_cast<off_t>(offsetof(ControlPage, recorded_bytes)))
    mapping = mmap(nullptr, sizeof(ControlPage), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
  const int error = mapping == MAP_FAILED ? errno : 0;
  if (error == 0) {
    auto& page = *static_cast<ControlPage*>(mapping);
    store_release(page.changes, page.changes | 1);
    std::atomic_thread_fence(std::memory_order_release);
    page.command = command;
    store_release(page.changes, page.changes + 1);
    munmap(mapping, sizeof(ControlPage));
  }
  close(file);
  return error;
}

void* map_start(const std::string& path, size_t bytes, int protection) {
  const int file =
      open(path.c_str(), ((protection & PROT_WRITE) != 0 ? O_RDWR : O_RDONLY) | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return nullptr;
  struct stat status {};
  const bool usable =
      fstat(file, &status) == 0 && status.st_uid == geteuid() && status.st_size >= static_cast<off_t>(bytes);
  void* mapping = usable ? mmap(nullptr, bytes, protection, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  return mapping == MAP_FAILED ? nullptr : mapping;
}

}  // namespace torchprof

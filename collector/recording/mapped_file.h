// A growing file with one shared mapping. No descriptor stays open, so the program cannot see or close one.
// Disk space is reserved for every usable byte, so a full disk gives an error instead of a SIGBUS.
//
// The mapping holds an exclusive flock on the file. That lock is released exactly when the process exits or
// calls exec, which is how readers tell a running job from a dead one, even from another pid namespace.
#pragma once

#include <cstddef>
#include <string>

namespace torchprof {

class MappedFile {
 public:
  // These return 0 or an errno.
  int create(const std::string& path, size_t first_bytes, size_t max_bytes);
  int grow(size_t bytes);

  // Removes pages from the process's resident memory. Their contents stay in the file.
  static void page_out(void* start, size_t bytes);
  // Call in a forked child, whose copy of the mapping would otherwise keep the parent's lock held.
  void unmap();

  [[nodiscard]] std::byte* data() const { return data_; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] size_t max_size() const { return max_size_; }
  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::byte* data_ = nullptr;
  size_t size_ = 0;
  size_t max_size_ = 0;
};

// Whether the process that created this file still has it mapped.
bool has_live_writer(int descriptor);

}  // namespace torchprof

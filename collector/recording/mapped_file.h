// A growing file behind one shared mapping. It keeps no descriptor, so the program can neither see one nor
// close it, and every byte that it offers has disk space behind it, so a full disk is an error, not a SIGBUS.
//
// The mapping holds an exclusive flock on the file. That lock ends exactly when the process image does,
// which is how readers tell a running job from a dead one, even from another pid namespace.
#pragma once

#include <cstddef>
#include <string>

namespace torchprof {

class MappedFile {
 public:
  // These return 0 or an errno.
  int create(const std::string& path, size_t first_bytes, size_t max_bytes);
  int grow(size_t bytes);

  // Takes pages out of the process's resident memory. They stay in the file.
  static void page_out(void* start, size_t bytes);
  // For the child of a fork, whose copy of the mapping would keep the parent's lock alive.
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

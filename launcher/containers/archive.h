// Reads the tar stream of `docker cp`. The container controls the stream's contents, so nothing is ever
// unpacked: callers get each member's name as untrusted text, and choose where to write its bytes.
#pragma once

#include <functional>

#include "collector/base/clock.h"
#include "launcher/containers/engine.h"

namespace torchprof {

struct ArchiveMember {
  enum class Kind { kFile, kFolder, kLink, kOther };

  std::string name;
  Kind kind = Kind::kOther;
  std::string target;  // where a symbolic link points
  uint64_t size = 0;
  Nanos modified{};  // rounded to a second, up or down
};

struct BrokenArchive : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Every method throws BrokenArchive if the stream is damaged or cut short.
class Archive {
 public:
  explicit Archive(Subprocess& stream) : stream_(stream) {}

  // Skips the rest of the current member, and returns the next member, or nothing at the end.
  std::optional<ArchiveMember> next();
  // Passes the current member's bytes to `take`, in pieces.
  void read(const std::function<void(std::string_view)>& take);
  // Returns all of the current member's bytes. A member longer than `limit` is an error.
  std::string text(size_t limit);

 private:
  void begin_member(uint64_t size);

  Subprocess& stream_;
  uint64_t unread_ = 0;
  size_t padding_ = 0;
};

}  // namespace torchprof

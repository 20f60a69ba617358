// Reads the tar stream of `docker cp`. A container chooses what is in it, so nothing is ever unpacked:
// callers see each member's name as mere text, and put the bytes that they want where they choose.
#pragma once

#include <functional>

#include "collector/base/clock.h"
#include "launcher/containers/engine.h"

namespace torchprof {

struct ArchiveMember {
  enum class Kind { kFile, kFolder, kLink, kOther };

  std::string name;
  Kind kind = Kind::kOther;
  std::string target;  // of a link
  uint64_t size = 0;
  Nanos modified{};  // rounded to a second, up or down
};

struct BrokenArchive : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Its methods throw BrokenArchive.
class Archive {
 public:
  explicit Archive(Subprocess& stream) : stream_(stream) {}

  // Skips what is left of the member before.
  std::optional<ArchiveMember> next();
  // Gives the current member's bytes, in pieces.
  void read(const std::function<void(std::string_view)>& take);
  // The same at once. A member longer than `limit` is an error.
  std::string text(size_t limit);

 private:
  void begin_member(uint64_t size);

  Subprocess& stream_;
  uint64_t unread_ = 0;
  size_t padding_ = 0;
};

}  // namespace torchprof

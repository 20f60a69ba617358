// Restores errno at the end of a scope. Our code runs inside the program's, which must not see errno change.
#pragma once

#include <cerrno>

namespace torchprof {

class ErrnoGuard {
 public:
  ErrnoGuard() = default;
  ErrnoGuard(const ErrnoGuard&) = delete;
  ErrnoGuard& operator=(const ErrnoGuard&) = delete;
  ~ErrnoGuard() { errno = saved_; }

 private:
  int saved_ = errno;
};

}  // namespace torchprof

// Our slow paths run in the middle of the program's own code, which must find errno as it left it.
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

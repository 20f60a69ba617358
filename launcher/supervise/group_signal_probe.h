// Tells a signal sent to the launcher alone from one sent to its whole process group, as Ctrl-C and most
// schedulers' are. The program has the second kind already, and a repeat could interrupt its clean-up. The
// kernel does not say which kind a signal is, so an idle process sits in the group to see if it got one too.
#pragma once

#include <sys/types.h>

namespace torchprof {

class GroupSignalProbe {
 public:
  // All signals must be blocked.
  GroupSignalProbe();
  GroupSignalProbe(const GroupSignalProbe&) = delete;
  GroupSignalProbe& operator=(const GroupSignalProbe&) = delete;
  ~GroupSignalProbe();

  [[nodiscard]] bool also_got(int signal) const;

 private:
  pid_t pid_ = -1;
  int line_ = -1;
};

}  // namespace torchprof

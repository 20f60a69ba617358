// Distinguishes a signal sent to the launcher alone from one sent to its whole process group, as Ctrl-C and
// most schedulers do. The program has already received a group signal, and forwarding a second copy could
// interrupt its clean-up. The kernel does not say how a signal was addressed, so an idle probe process waits
// in the group, and the launcher asks whether the probe received the signal too.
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

  [[nodiscard]] bool also_received(int signal) const;

 private:
  pid_t pid_ = -1;
  int socket_ = -1;
};

}  // namespace torchprof

// The kernel lets only a process with one thread enter a user namespace, so the sampler steps aside for that.
#include <sys/syscall.h>
#include <unistd.h>

#include "shim/os/symbols.h"
#include "shim/sampler/sampling.h"

namespace torchprof {

int unshare_alone(int flags) TORCHPROF_INTERPOSE("unshare");
int unshare_alone(int flags) {
  const SamplerPause pause;
  return static_cast<int>(syscall(SYS_unshare, flags));
}

int setns_alone(int file, int kind) TORCHPROF_INTERPOSE("setns");
int setns_alone(int file, int kind) {
  const SamplerPause pause;
  return static_cast<int>(syscall(SYS_setns, file, kind));
}

}  // namespace torchprof

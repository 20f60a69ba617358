// How the library and the launcher read the ending of a `torchprof report` that they started.
#pragma once

#include <sys/wait.h>

namespace torchprof {

// With a status of 1 or 2 it has given the reason itself.
inline bool failed_without_a_word(int wait_status) {
  return !WIFEXITED(wait_status) || WEXITSTATUS(wait_status) > 2;
}

}  // namespace torchprof

// glibc does not release the lock on its list of libraries in a forked child. If one of our threads held that
// lock at a fork, the child would hang at its first dlopen or stack walk. So hold this mutex while iterating
// over the libraries or unwinding a stack, and take no other lock of ours meanwhile. A fork waits for the
// mutex.
#pragma once

#include <mutex>

namespace torchprof {

constinit inline std::mutex library_list_mutex;

}  // namespace torchprof

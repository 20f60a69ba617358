// The sampler's unusual system calls. A sandbox may refuse one, or even kill its caller, so under a seccomp
// filter they are first tried in a short-lived copy of the process, which the program cannot wait for.
#pragma once

namespace torchprof {

struct AllowedCalls {
  bool read_memory = false;
  bool leave_descriptors = false;
  bool shorten_time_slice = false;
};
AllowedCalls find_allowed_calls();

// Gives the calling thread an empty table of file descriptors. The program can then neither see nor close the
// thread's files, and its own descriptors keep their numbers. Returns false if the kernel refuses.
bool leave_descriptors();
// Lets the calling thread preempt others as soon as it wakes. Otherwise a busy machine would run the sampler
// mostly when the job blocks. Kernels before 6.12 ignore this.
void shorten_time_slice();

}  // namespace torchprof

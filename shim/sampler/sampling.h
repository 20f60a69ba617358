// Starts and stops the sampler's thread. The thread blocks every signal and has file descriptors of its own.
// It is absent whenever the program could mind a second thread: at a fork, which Python would warn about, and
// when the program changes its namespaces.
#pragma once

namespace torchprof {

// Call when torch has been loaded, with the GIL. Only the first call that has a Python frame does anything.
void begin_sampling();
[[nodiscard]] bool sampling_has_begun();
// Why this process has no samples although they were asked for, or null.
const char* reason_for_no_samples();
// Takes the last samples, at exit.
void end_sampling(int exit_status);

// The sampler's thread is gone while this object lives.
class SamplerPause {
 public:
  SamplerPause();
  SamplerPause(const SamplerPause&) = delete;
  SamplerPause& operator=(const SamplerPause&) = delete;
  ~SamplerPause();

 private:
  bool stopped_;
};

}  // namespace torchprof

// Runs `torchprof` from inside the job, unseen: the program gets no SIGCHLD, its wait() finds no child, and
// its memory is not copied. A go-between does this. It is a process that shares our memory and has no exit
// signal; it starts the renderer, waits for it and reports back. (An exec would restore the exit signal.)
#pragma once

#include <sys/types.h>

#include <array>
#include <atomic>
#include <string>
#include <vector>

#include "collector/clock.h"

namespace torchprof {

class Renderer {
 public:
  // The job's destination, if it has one, is added to the arguments.
  // Null if it could not be started. The go-between uses the object, so delete it only once it has ended.
  // A `lifetime` other than zero ends it after that long, even if we have gone by then.
  static Renderer* start(const std::vector<std::string>& arguments, bool may_speak,
                         std::chrono::seconds lifetime = {});

  // Returns whether it has ended.
  bool wait(Nanos patience);
  // After this the renderer carries on even if we exit.
  void wait_for_start();
  void stop();
  // When it ended, by CLOCK_MONOTONIC.
  [[nodiscard]] Nanos ended() const { return std::chrono::seconds(ended_.tv_sec) + Nanos(ended_.tv_nsec); }
  // Ended without having been able to say why.
  [[nodiscard]] bool crashed() const;

 private:
  static int go_between(void* self);
  static int execute(void* self);

  std::string installed_program_;
  std::vector<std::string> words_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  bool may_speak_ = false;
  std::chrono::seconds lifetime_{};
  pid_t parent_ = 0;
  pid_t go_between_ = 0;  // 0 once reaped
  std::atomic<pid_t> renderer_ = 0;
  std::atomic<int> status_ = -1;
  timespec ended_{};
  alignas(16) std::array<std::array<std::byte, 16 << 10>, 2> stacks_{};
};

}  // namespace torchprof

// Runs `torchprof` from inside the job, unseen. The renderer is started by a short-lived process with no exit
// signal, and so is adopted by init: the program gets no SIGCHLD, and neither wait() nor /proc shows it a
// child. The job's memory is never copied, and is shared only until the exec.
//
// Where the job itself would adopt the renderer, it is an ordinary child, and a thread reaps it when it ends.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

class Renderer {
 public:
  struct Options {
    std::vector<std::string> arguments;  // the job's destination, if it has one, is added
    std::chrono::seconds lifetime{};     // it is ended after this long, even if the job has gone by then
    bool may_speak = false;              // on the job's standard error
    bool own_process_group = false;
    int done_pipe = -1;  // becomes its kDoneDescriptor
  };

  // Null if it could not be started. Delete it only once has_ended().
  static Renderer* start(Options options);

  [[nodiscard]] bool has_ended() const;
  // Some inits, such as `sleep infinity` in a container, never reap what they adopt.
  [[nodiscard]] bool is_zombie() const;
  void stop() const;

 private:
  void prepare_words();
  void start_as_child();
  void start_detached();
  static int detach(void* self);
  static int execute(void* self);

  Options options_;
  std::string installed_program_;
  std::vector<std::string> words_;
  std::vector<char*> arguments_;
  std::vector<char*> environment_;
  pid_t pid_ = 0;
  uint64_t birth_ = 0;
  pid_t uses_our_memory_ = 0;  // the kernel clears this at the exec
  alignas(16) std::array<std::array<std::byte, 16 << 10>, 2> stacks_{};
};

}  // namespace torchprof

// Runs the renderer (`torchprof report`) from inside the job, without the job noticing. A short-lived
// intermediate process with no exit signal starts it, so init adopts it: the program gets no SIGCHLD, and
// sees no child in wait() or /proc. The job's memory is never copied, and is shared only until the exec.
//
// If the job itself would adopt the orphan, the renderer is an ordinary child instead, and a thread reaps it.
#pragma once

#include <sys/types.h>

#include <array>
#include <string>
#include <vector>

#include "collector/base/clock.h"
#include "collector/config/destination.h"

namespace torchprof {

class Renderer {
 public:
  struct Options {
    std::vector<std::string> arguments;
    std::optional<Destination> destination;  // by default the job's, if it has one
    std::chrono::seconds lifetime{};         // the renderer dies after this long, even if the job has ended
    bool keep_stderr = false;                // share the job's standard error
    bool own_process_group = false;
    int done_pipe = -1;  // becomes the renderer's kDoneDescriptor
  };

  // Returns null on failure. Do not delete the result until has_ended() is true.
  static Renderer* start(Options options);

  [[nodiscard]] bool has_ended() const;
  // Some init processes, such as `sleep infinity` in a container, never reap the orphans that they adopt.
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
  pid_t uses_our_memory_ = 0;  // the kernel clears this when the renderer calls exec
  alignas(16) std::array<std::array<std::byte, 16 << 10>, 2> stacks_{};
};

}  // namespace torchprof

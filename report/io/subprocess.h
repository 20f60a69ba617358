// A child process that runs another program, without a shell, or a function of ours. The child never reads
// our standard input, and is always reaped. A child that outlives its deadline is killed.
#pragma once

#include <unistd.h>

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

using Words = std::vector<std::string>;

// Where a child's standard output or standard error goes.
enum class ChildStream { kInherited, kPipe, kLog };

struct SubprocessOptions {
  std::string_view input;    // all of the child's standard input
  bool interactive = false;  // standard input is a socket instead, which both write() and read() use
  ChildStream output = ChildStream::kPipe;
  ChildStream errors = ChildStream::kLog;
  std::string log_file;  // by default the log is kept in memory
  std::optional<Nanos> timeout;
  bool dies_with_owner = false;  // the child is killed when this object is destroyed or this process ends
  bool interruptible = false;    // SIGINT and SIGTERM, which the caller has blocked, kill the child in wait()
  std::function<void()> before_exec;  // runs in the child
};

class Subprocess {
 public:
  // Both constructors throw std::system_error if the child cannot be started.
  Subprocess(const std::string& program, Words arguments, const SubprocessOptions& options = {});
  // `body` runs in the child and returns its exit status.
  Subprocess(const std::function<int()>& body, const SubprocessOptions& options);
  Subprocess(const Subprocess&) = delete;
  Subprocess& operator=(const Subprocess&) = delete;
  ~Subprocess();

  // Replaces the deadline, in CLOCK_MONOTONIC time.
  void set_deadline(Nanos deadline) { deadline_ = deadline; }
  [[nodiscard]] bool timed_out() const { return timed_out_; }

  void write(std::string_view bytes) const;
  // Returns fewer bytes than asked for only at the end of the output, or at the deadline.
  std::string read(size_t bytes);
  // Stops reading, waits for the child, and returns its wait status.
  int wait();
  // Calls wait(), and returns why the child failed, or an empty string.
  std::string finish();
  // Programs print their warnings first and their fatal error last. A final full stop is removed.
  [[nodiscard]] std::string last_log_line() const;

 private:
  struct Descriptor {
    int number = -1;
    ~Descriptor() { close(number); }
  };

  void start(const std::function<int()>& body, const SubprocessOptions& options);
  // Kills the child if the deadline has passed.
  bool enforce_deadline();

  std::string name_ = "a subprocess";
  pid_t child_ = 0;  // 0 once the child has been reaped
  int status_ = -1;
  Descriptor channel_;  // our end of the pipe or socket
  Descriptor log_;
  std::optional<Nanos> deadline_;
  bool timed_out_ = false;
  bool dies_with_owner_ = false;
  bool interruptible_ = false;
};

}  // namespace torchprof

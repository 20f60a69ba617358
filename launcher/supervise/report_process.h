// The `torchprof report` processes that the launcher starts. They are its children and not the job's, so the
// job cannot see them.
#pragma once

#include <sys/types.h>

#include <string>

namespace torchprof {

struct ReportCommand {
  std::string renderer;
  std::string run_folder;
  bool publishes = false;

  // Call in a new process. Returns its exit status if the renderer cannot be run.
  [[nodiscard]] int execute(const char* occasion_flag) const;
};

// The reports that the job asks for while it goes on, one at a time. Destroying this ends the one being made.
class BackgroundReports {
 public:
  explicit BackgroundReports(ReportCommand command) : command_(std::move(command)) {}
  BackgroundReports(const BackgroundReports&) = delete;
  BackgroundReports& operator=(const BackgroundReports&) = delete;
  ~BackgroundReports();

  void request();
  // For each child that the launcher has reaped.
  void child_ended(pid_t child);

 private:
  ReportCommand command_;
  pid_t renderer_ = 0;
  bool requested_again_ = false;
};

}  // namespace torchprof

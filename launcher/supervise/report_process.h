// The `torchprof report` processes that the launcher starts. They are children of the launcher, so the job
// never sees them among its own children.
#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "collector/base/clock.h"

namespace torchprof {

struct ReportCommand {
  std::string renderer;
  std::string run_folder;
  bool publishes = false;

  // Replaces this process with the renderer. If the exec fails, returns the status to exit with.
  [[nodiscard]] int execute(const char* trigger_flag) const;
};

// Makes the reports that a running job asks for, one at a time. The destructor kills a report in progress.
class BackgroundReports {
 public:
  explicit BackgroundReports(ReportCommand command) : command_(std::move(command)) {}
  BackgroundReports(const BackgroundReports&) = delete;
  BackgroundReports& operator=(const BackgroundReports&) = delete;
  ~BackgroundReports();

  void request();
  // Call this for each child that the launcher has reaped.
  void child_ended(pid_t child);

 private:
  ReportCommand command_;
  pid_t renderer_ = 0;
  bool requested_again_ = false;
};

// Runs `make_report` in a subprocess, so that neither a crash in it nor Ctrl-C changes our exit status, and
// tells the user if the subprocess failed without giving a reason. All signals must be blocked.
void report_in_subprocess(const std::string& run_folder, const std::function<int()>& make_report,
                          std::optional<Nanos> timeout = std::nullopt);

}  // namespace torchprof

// The `torchprof report` processes that the launcher starts. They are its children and not the job's, so the
// job cannot see them.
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

// Runs `make_report` in a subprocess, so that neither a crash in it nor Ctrl-C changes our exit status, and
// tells the user if the subprocess failed without giving a reason. All signals must be blocked.
void report_in_subprocess(const std::string& run_folder, const std::function<int()>& make_report,
                          std::optional<Nanos> timeout = std::nullopt);

}  // namespace torchprof

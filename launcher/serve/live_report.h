// A report that is kept up to date while its job runs. To spare the job's host, the report is rendered again
// only while someone is viewing it, at the lowest priority, and for at most a fifth of the time.
#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>

#include "launcher/cli/scratch_folder.h"
#include "launcher/runs/make_report.h"

namespace torchprof {

class LiveReport {
 public:
  struct State {
    bool running = false;  // whether the job is still running
    std::string problem;   // why the latest rendering failed
  };

  // `paths` are as for `torchprof report`. Makes the report if there is none, or throws.
  explicit LiveReport(const std::vector<std::string>& paths);
  LiveReport(const LiveReport&) = delete;
  LiveReport& operator=(const LiveReport&) = delete;
  ~LiveReport();

  void start();
  // Asks the background thread to update the report, and returns the latest state without waiting.
  State request_refresh();

  [[nodiscard]] std::string input_path() const { return request_.paths.front(); }
  // The report's folder: the run's folder if there is a single, writable run, and otherwise a scratch folder.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path traces() const { return folder_ / "traces"; }

 private:
  void refresh_loop();
  void refresh();

  ReportRequest request_;
  std::vector<std::filesystem::path> runs_;
  std::optional<ScratchFolder> scratch_;
  std::filesystem::path folder_;
  std::string rendered_fingerprint_;  // the recordings' state at the latest rendering

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
  bool refresh_requested_ = false;
  bool closing_ = false;
  std::thread refresher_;
};

}  // namespace torchprof

// A report that follows its job. It is made again only while someone looks at it, at the lowest priority, and
// for at most a fifth of the time: the job's host has better things to do.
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
    bool running = false;  // the job
    std::string problem;   // why the latest rendering failed
  };

  // `paths` are as for `torchprof report`. Makes the report if there is none, or throws.
  explicit LiveReport(const std::vector<std::string>& paths);
  LiveReport(const LiveReport&) = delete;
  LiveReport& operator=(const LiveReport&) = delete;
  ~LiveReport();

  void start();
  // Never waits for a rendering.
  State look();

  [[nodiscard]] std::string context() const { return request_.paths.front(); }
  // The run's own, unless it has none or that cannot be written.
  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::filesystem::path traces() const { return folder_ / "traces"; }

 private:
  void follow();
  void refresh();

  ReportRequest request_;
  std::vector<std::filesystem::path> runs_;
  std::optional<ScratchFolder> scratch_;
  std::filesystem::path folder_;
  std::string shown_;  // the recordings' state at the latest rendering

  std::mutex mutex_;
  std::condition_variable changed_;
  State state_;
  bool wanted_ = false;
  bool closing_ = false;
  std::thread follower_;
};

}  // namespace torchprof

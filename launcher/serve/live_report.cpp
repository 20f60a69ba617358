#include "launcher/serve/live_report.h"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "collector/base/environment.h"
#include "collector/reader/process_state.h"
#include "launcher/runs/find_run.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;
constexpr std::chrono::seconds kMinRest(2);
constexpr int kRestPerRendering = 4;

struct Survey {
  std::string state;
  bool running = false;
};

// Another host's recording shows that it goes on only by being written to.
Survey survey(const std::vector<fs::path>& runs) {
  Survey found;
  for (const fs::path& path : runs) {
    const RunFolder run = list_run(path);
    found.state += recorded_state(run);
    found.running |= !run.unseen_hosts.empty();
    for (const RecordingInfo& info : run.recordings) {
      std::error_code gone;
      found.state += std::to_string(fs::last_write_time(info.path, gone).time_since_epoch().count());
      found.running |= !state_of(info).has_ended();
    }
  }
  return found;
}

}  // namespace

LiveReport::LiveReport(const std::vector<std::string>& paths) : request_{.paths = paths} {
  set_variable("TORCHPROF_QUIET", "on");
  if (paths.empty()) request_.paths = {""};
  for (std::string& path : request_.paths) {
    // `latest` may move on to another run.
    if (means_run(path)) path = runs_.emplace_back(find_run(path));
  }
  const bool has_home = request_.paths.size() == 1 && runs_.size() == 1;
  const bool writable = has_home && access(runs_.front().c_str(), W_OK) == 0;
  folder_ = writable ? runs_.front() : scratch_.emplace("torchprof-serve").path();
  request_.output = folder_;
  const Survey now = survey(runs_);
  state_.running = now.running;
  shown_ = now.state;
  // A finished report stays as it is: the source lines that it quotes may have changed since.
  if (!writable || !fs::exists(folder_ / "report.html") || !is_rendered(list_run(folder_)))
    make_report(request_);
}

LiveReport::~LiveReport() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  if (follower_.joinable()) follower_.join();
}

void LiveReport::start() { follower_ = std::thread(&LiveReport::follow, this); }

LiveReport::State LiveReport::look() {
  const std::scoped_lock lock(mutex_);
  wanted_ = true;
  changed_.notify_all();
  return state_;
}

void LiveReport::follow() {
  setpriority(PRIO_PROCESS, 0, 19);  // on Linux, of this thread
  std::unique_lock lock(mutex_);
  for (Nanos rest = kMinRest; !changed_.wait_for(lock, rest, [this] { return closing_; });) {
    changed_.wait(lock, [this] { return wanted_ || closing_; });
    if (closing_) return;
    wanted_ = false;
    lock.unlock();
    const Nanos began = system_time(CLOCK_MONOTONIC);
    refresh();
    rest = std::max<Nanos>(kMinRest, kRestPerRendering * (system_time(CLOCK_MONOTONIC) - began));
    lock.lock();
  }
}

void LiveReport::refresh() {
  State state;
  try {
    const Survey now = survey(runs_);
    state.running = now.running;
    if (now.state != shown_) make_report(request_);
    shown_ = now.state;
  } catch (const std::exception& error) {
    state.problem = error.what();
  }
  malloc_trim(0);
  const std::scoped_lock lock(mutex_);
  state_ = state;
}

}  // namespace torchprof

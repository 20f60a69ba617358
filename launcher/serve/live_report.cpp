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
constexpr std::chrono::seconds kMinCooldown(2);
constexpr int kCooldownPerRendering = 4;

struct RunsState {
  std::string fingerprint;  // changes whenever a recording does
  bool running = false;
};

// Modification times are included, because they are the only sign of progress in another host's recording.
RunsState read_state(const std::vector<fs::path>& runs) {
  RunsState found;
  for (const fs::path& path : runs) {
    const RunFolder run = list_run(path);
    found.fingerprint += recorded_state(run);
    found.running |= !run.unseen_hosts.empty();
    for (const RecordingInfo& info : run.recordings) {
      std::error_code gone;
      found.fingerprint += std::to_string(fs::last_write_time(info.path, gone).time_since_epoch().count());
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
    // The path is resolved once, because the `latest` link may later point to another run.
    if (means_run(path)) path = runs_.emplace_back(find_run(path));
  }
  const bool is_single_run = request_.paths.size() == 1 && runs_.size() == 1;
  const bool writable = is_single_run && access(runs_.front().c_str(), W_OK) == 0;
  folder_ = writable ? runs_.front() : scratch_.emplace("torchprof-serve").path();
  request_.output = folder_;
  const RunsState now = read_state(runs_);
  state_.running = now.running;
  rendered_fingerprint_ = now.fingerprint;
  // An up-to-date report is kept, because the source lines that it quotes may have changed since.
  if (!writable || !fs::exists(folder_ / "report.html") || !is_rendered(list_run(folder_)))
    make_report(request_);
}

LiveReport::~LiveReport() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  changed_.notify_all();
  if (refresher_.joinable()) refresher_.join();
}

void LiveReport::start() { refresher_ = std::thread(&LiveReport::refresh_loop, this); }

LiveReport::State LiveReport::request_refresh() {
  const std::scoped_lock lock(mutex_);
  refresh_requested_ = true;
  changed_.notify_all();
  return state_;
}

void LiveReport::refresh_loop() {
  setpriority(PRIO_PROCESS, 0, 19);  // on Linux, this affects only the calling thread
  std::unique_lock lock(mutex_);
  for (Nanos cooldown = kMinCooldown; !changed_.wait_for(lock, cooldown, [this] { return closing_; });) {
    changed_.wait(lock, [this] { return refresh_requested_ || closing_; });
    if (closing_) return;
    refresh_requested_ = false;
    lock.unlock();
    const Nanos began = system_time(CLOCK_MONOTONIC);
    refresh();
    cooldown = std::max<Nanos>(kMinCooldown, kCooldownPerRendering * (system_time(CLOCK_MONOTONIC) - began));
    lock.lock();
  }
}

void LiveReport::refresh() {
  State state;
  try {
    const RunsState now = read_state(runs_);
    state.running = now.running;
    if (now.fingerprint != rendered_fingerprint_) make_report(request_);
    rendered_fingerprint_ = now.fingerprint;
  } catch (const std::exception& error) {
    state.problem = error.what();
  }
  malloc_trim(0);
  const std::scoped_lock lock(mutex_);
  state_ = state;
}

}  // namespace torchprof

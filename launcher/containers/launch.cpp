#include "launcher/containers/launch.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <csignal>

#include "collector/config/run.h"
#include "launcher/cli/messages.h"
#include "launcher/containers/adopt.h"
#include "launcher/containers/sources.h"
#include "launcher/runs/make_report.h"
#include "launcher/supervise/report_process.h"
#include "report/symbolize/copied_files.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLog = "torchprof.log";

// Undoes prepare_folder() for a run that recorded nothing. If a stopped container still has the folder
// mounted, the folder stays, because the container could not be restarted without it.
void abandon_folder(const Launch& launch, bool still_mounted) {
  const fs::path latest = launch.folder.parent_path() / "latest";
  std::error_code ignored;
  if (fs::read_symlink(latest, ignored) == launch.folder.filename()) {
    fs::remove(latest, ignored);
    if (!launch.previous_latest.empty()) fs::create_symlink(launch.previous_latest, latest, ignored);
  }
  if (still_mounted || launch.shared) return;
  for (const fs::path& folder :
       {fs::path(recording_folder(launch.folder)), copies_folder(launch.folder), launch.folder})
    rmdir(folder.c_str());
}

void report_on_launch(const Launch& launch, const std::optional<Container>& container, bool failed) {
  adopt_recordings(launch.folder, container, launch.folder_inside);
  const RunFolder run = list_run(launch.folder);
  if (run.recordings.empty() && run.unreadable.empty()) {
    abandon_folder(launch, container && !launch.remove);
    // If no container was created, the engine has already printed why.
    if (failed && !container) return;
    return complain(failed
                        ? "nothing was recorded: the container failed before it ran a PyTorch operator."
                        : "nothing was recorded: the container ran no PyTorch operator, or its entry point "
                          "replaced LD_PRELOAD.");
  }
  if (!launch.shared)
    fs::permissions(recording_folder(launch.folder), fs::status(launch.folder).permissions());
  if (container) status_of([&] { fetch_sources(*container, run); });
  make_report({.paths = {launch.folder},
               .render = {RenderRequest::Trigger::kJobEnded},
               .destination = destination_from_environment()});
}

void report_and_remove(const Launch& launch, const std::optional<Container>& container, bool failed) {
  report_in_subprocess(launch.folder,
                       [&] { return status_of([&] { report_on_launch(launch, container, failed); }); });
  if (container && launch.remove) container->remove();
}

// Forks a detached process that waits for the container and then reports. That process writes to a log file
// instead of our standard error, so that a caller who reads our output is not kept waiting.
void watch_in_background(const Launch& launch, std::optional<Container> container) {
  const fs::path log = launch.folder / kLog;
  complain(fmt::format("{} is running. When it ends, its report will be {}", container->name,
                       (launch.folder / "report.html").string()));
  const pid_t watcher = fork();
  if (watcher < 0) throw std::system_error(errno, std::generic_category(), "cannot wait for the container");
  if (watcher > 0) return;
  setsid();
  dup2(open(log.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666), STDERR_FILENO);
  _exit(status_of([&] {
    sigset_t none;
    sigset_t blocked;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, &blocked);
    ClientOutput status;
    // Under --restart, the container may exit and start again many times.
    for (bool again = false; container && container->running; again = true) {
      if (!status.failure.empty())
        throw std::runtime_error("cannot wait for the container; " + status.failure);
      if (again) sleep(1);
      status = run_client(launch.engine, {"wait", container->id});
      container = container_with_label(launch.engine, launch.label);
    }
    sigprocmask(SIG_SETMASK, &blocked, nullptr);
    report_and_remove(launch, container, status.text != "0\n");
  }));
}

}  // namespace

void prepare_folder(Launch& launch) {
  fs::create_directories(recording_folder(launch.folder));
  fs::create_directories(copies_folder(launch.folder));
  std::error_code ignored;  // some file systems have no modes, and a shared run may be another user's
  fs::permissions(recording_folder(launch.folder), fs::perms::all | fs::perms::sticky_bit, ignored);
  launch.previous_latest = fs::read_symlink(launch.folder.parent_path() / "latest", ignored);
  mark_latest(launch.folder);
}

void finish_launch(const Launch& launch, bool failed) {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  const std::optional<Container> container = container_with_label(launch.engine, launch.label);
  if (container && container->running) return watch_in_background(launch, container);
  report_and_remove(launch, container, failed);
}

}  // namespace torchprof

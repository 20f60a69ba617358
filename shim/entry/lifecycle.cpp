#include "shim/entry/lifecycle.h"

#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>

#include "collector/base/errno_guard.h"
#include "collector/config/earlier_run.h"
#include "shim/gpu/gpu.h"
#include "shim/process/process_recording.h"
#include "shim/process/standard_error.h"
#include "shim/python/threads.h"
#include "shim/reporting/background_report.h"
#include "shim/reporting/renderer.h"
#include "shim/sampler/sampling.h"
#include "shim/spans/launches.h"

namespace torchprof {
namespace {

constexpr std::chrono::seconds kReportTimeout(120);
// A last resort, because the renderer has its own deadlines for uploads.
constexpr std::chrono::seconds kPublishTimeout(600);

bool is_alive(pid_t pid) { return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM); }

bool another_will_report(const RecordingWriter* recording) {
  const Startup& start = startup();
  if (start.is_publisher()) return false;
  const bool leader_is_alive = recording != nullptr && is_alive(recording->header().following);
  return leader_is_alive || (start.run.top_is_launcher && start.run.top_is_running()) ||
         (start.destination && is_alive(start.destination->publisher));
}

bool was_removed(RecordingWriter& recording) {
  return access(recording.pool().file().path().c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

// libc would flush only after we have waited for the renderer, and the process may be killed during the wait.
void flush_standard_output() {
  if (ftrylockfile(stdout) != 0) return;
  fflush_unlocked(stdout);
  funlockfile(stdout);
}

// A normal exit would stop such a thread. If we delayed the exit, the thread could return from its operator
// into a finalised interpreter, which aborts the process.
bool other_thread_is_computing(RecordingWriter* recording) {
  const ThreadId self = this_thread_buffer != nullptr ? this_thread_buffer->thread() : ThreadId::kNone;
  return recording != nullptr &&
         (recording->has_open_operator_except_on(self) || other_python_thread_is_running());
}

enum class Outcome { kDone, kCrashed, kTooSlow };

Outcome wait_for_renderer(int done_pipe, Nanos timeout) {
  const Nanos deadline = system_time(CLOCK_MONOTONIC) + timeout;
  for (pollfd done{done_pipe, POLLIN, 0}; poll(&done, 1, 50) <= 0;) {
    if (system_time(CLOCK_MONOTONIC) >= deadline) return Outcome::kTooSlow;
  }
  char byte = 0;
  return read(done_pipe, &byte, 1) == 1 ? Outcome::kDone : Outcome::kCrashed;
}

void make_final_report(const std::string& folder, bool may_wait) {
  // Without a timeout, a hung renderer would keep standard error open, and block any pipeline the job is in.
  const std::chrono::seconds timeout = startup().destination ? kPublishTimeout : kReportTimeout;
  const bool keep_stderr = standard_error_is_intact();
  std::array<int, 2> done{-1, -1};
  const bool waits = may_wait && pipe2(done.data(), O_CLOEXEC) == 0;
  const Renderer* renderer =
      Renderer::start({.arguments = {"report", "--leaving", std::to_string(getpid()), folder},
                       .lifetime = timeout + std::chrono::seconds(1),
                       .keep_stderr = keep_stderr,
                       .done_pipe = done[1]});
  Outcome outcome = renderer != nullptr ? Outcome::kDone : Outcome::kCrashed;
  if (waits) {
    close(done[1]);
    if (renderer != nullptr) outcome = wait_for_renderer(done[0], timeout);
    close(done[0]);
  }
  const std::string advice = "; run `torchprof report " + folder + "` to make the report.";
  if (outcome == Outcome::kCrashed) print_message("the report could not be made" + advice);
  if (renderer == nullptr || outcome != Outcome::kTooSlow) return;
  renderer->stop();
  print_message("the report is taking too long, so the program is exiting without it" + advice);
}

void on_process_exit(int exit_status, void* /*unused*/) {
  static pid_t handled_in = 0;
  if (std::exchange(handled_in, getpid()) == getpid()) return;
  const ErrnoGuard guard;
  const Run& run = startup().run;
  end_sampling(exit_status);
  RecordingWriter* recording = existing_recording();
  if (recording != nullptr) {
    if (was_removed(*recording))
      print_message("this process's recording in " + recording->folder() +
                    " was deleted or moved while the process ran, so it is missing from the report.");
    finish_gpu();
    if (ScheduleController* controller = this_controller) controller->finish();
    recording->seal(exit_status);
    cancel_background_report();
  } else if ((run.top != getpid() && !startup().is_publisher()) || holds_earlier_run(run)) {
    return;
  }
  const bool has_folder = access(recording_folder(run.folder).c_str(), F_OK) == 0;
  // If the run's folder is gone but the recording is in a spool, let the renderer explain the error.
  if (!has_folder && (recording == nullptr || was_removed(*recording))) return;
  if (another_will_report(recording)) return;

  flush_standard_output();
  make_final_report(run.folder, !other_thread_is_computing(recording));
}

void register_hooks() {
  const ErrnoGuard guard;
  const Startup& start = startup();
  if (!start.settings.enable) return;
  if (start.settings.cuda != CudaMode::kOff)
    register_with_cuda(start.library_path,
                       {record_captured_calls, captured_call_of_launch, note_launch, register_exit_handler});
  // The top process must report even if it records nothing: its children may record and then call _exit.
  if (start.run.top == getpid() || start.is_publisher()) register_exit_handler();
}

[[gnu::constructor]] void on_load() { start_library(); }

}  // namespace

const Startup& start_library() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, register_hooks);
  return startup();
}

void register_exit_handler() { on_exit(on_process_exit, nullptr); }

}  // namespace torchprof

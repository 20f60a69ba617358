#include "shim/process_exit.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "collector/errno_guard.h"
#include "shim/background_report.h"
#include "shim/gpu.h"
#include "shim/process_recording.h"
#include "shim/python_threads.h"
#include "shim/renderer.h"
#include "shim/standard_error.h"
#include "shim/startup.h"

namespace torchprof {
namespace {

constexpr std::chrono::seconds kPatience(120);
// Only a backstop: the renderer has deadlines of its own for the store.
constexpr std::chrono::seconds kPatienceToPublish(600);

bool is_alive(pid_t pid) { return pid > 0 && (kill(pid, 0) == 0 || errno == EPERM); }

bool another_will_report() {
  const Startup& start = startup();
  if (start.is_publisher()) return false;
  return (start.run.top_is_launcher && is_alive(start.run.top)) ||
         (start.destination && is_alive(start.destination->publisher));
}

bool was_removed(RecordingWriter& recording) {
  return access(recording.pool().file().path().c_str(), F_OK) != 0 && (errno == ENOENT || errno == ENOTDIR);
}

// libc would do this only after our wait, during which the process may be killed.
void flush_standard_output() {
  if (ftrylockfile(stdout) != 0) return;
  fflush_unlocked(stdout);
  funlockfile(stdout);
}

// Such a thread would have been stopped by the exit. Given the time to return from its operator into a
// finalised interpreter, it aborts the process.
bool other_thread_is_computing(RecordingWriter* recording) {
  const ThreadId self = this_thread_buffer != nullptr ? this_thread_buffer->thread() : ThreadId::kNone;
  return recording != nullptr &&
         (recording->has_open_operator_except_on(self) || other_python_thread_is_running());
}

}  // namespace

void leave_run() {
  static pid_t left = 0;
  if (std::exchange(left, getpid()) == getpid()) return;
  const ErrnoGuard guard;
  const Run& run = startup().run;
  RecordingWriter* recording = existing_recording();
  if (recording != nullptr) {
    if (was_removed(*recording))
      say("this process's recording in " + recording->folder() +
          " was deleted or moved while it ran, so the report lacks it.");
    finish_gpu();
    if (Conductor* conductor = this_conductor) conductor->finish();
    recording->seal();
    cancel_background_report();
  } else if (run.top != getpid() && !startup().is_publisher()) {
    return;
  }
  const bool has_folder = access(recording_folder(run.folder).c_str(), F_OK) == 0;
  // With a recording in a spool, the renderer says what is wrong with the folder.
  if (!has_folder && (recording == nullptr || was_removed(*recording))) return;
  if (another_will_report()) return;

  flush_standard_output();
  const std::string advice = "; `torchprof report " + run.folder + "` makes it.";
  // A renderer that hung would hold standard error for ever, and with it any pipeline that the job is in.
  const std::chrono::seconds patience = startup().destination ? kPatienceToPublish : kPatience;
  Renderer* renderer = Renderer::start({"report", "--leaving", std::to_string(getpid()), run.folder},
                                       standard_error_is_intact(), patience + std::chrono::seconds(1));
  if (renderer != nullptr && other_thread_is_computing(recording)) return renderer->wait_for_start();
  if (renderer != nullptr && !renderer->wait(patience)) {
    renderer->stop();
    say("the report is taking long, so the program exits without it" + advice);
  } else if (renderer == nullptr || renderer->crashed()) {
    say("the report could not be made" + advice);
  }
}

}  // namespace torchprof

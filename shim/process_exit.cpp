#include "shim/process_exit.h"

#include <unistd.h>

#include <csignal>
#include <cstdio>

#include "collector/errno_guard.h"
#include "shim/background_report.h"
#include "shim/gpu.h"
#include "shim/process_recording.h"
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
  return recording != nullptr && recording->has_open_operator_except_on(self);
}

}  // namespace

void leave_run() {
  static pid_t left = 0;
  if (std::exchange(left, getpid()) == getpid()) return;
  const ErrnoGuard guard;
  const Run& run = startup().run;
  RecordingWriter* recording = existing_recording();
  if (recording != nullptr) {
    finish_gpu();
    if (Conductor* conductor = this_conductor) conductor->finish();
    recording->seal();
    cancel_background_report();
  } else if ((run.top != getpid() && !startup().is_publisher()) ||
             access(recording_folder(run.folder).c_str(), F_OK) != 0) {
    return;
  }
  if (another_will_report()) return;

  flush_standard_output();
  const std::string advice = "; `torchprof report " + run.folder + "` makes it.";
  Renderer* renderer = Renderer::start({"report", "--leaving", std::to_string(getpid()), run.folder},
                                       standard_error_is_intact());
  if (renderer != nullptr && other_thread_is_computing(recording)) return renderer->wait_for_start();
  if (renderer != nullptr && !renderer->wait(startup().destination ? kPatienceToPublish : kPatience)) {
    say("the report is taking long, so the program exits without it" + advice);
  } else if (renderer == nullptr || renderer->crashed()) {
    say("the report could not be made" + advice);
  }
}

}  // namespace torchprof

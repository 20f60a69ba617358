#include "shim/reporting/background_report.h"

#include <unistd.h>

#include "collector/config/renderer_protocol.h"
#include "shim/gpu/gpu.h"
#include "shim/process/startup.h"
#include "shim/reporting/renderer.h"

namespace torchprof {
namespace {

// Limits how often a renderer starts, so that a schedule of many short windows does not slow the job.
constexpr Nanos kMinPause = std::chrono::seconds(2);

Renderer* renderer;
pid_t owner;  // the process that started `renderer`, which a forked child must not use
Nanos pause_between = kMinPause;
Nanos next_allowed;

// Prefer the launcher, whose children the job never sees, unless it does not know the publishing destination.
bool ask_launcher() {
  const Startup& start = startup();
  const Run& run = start.run;
  const bool can_ask = run.top_is_launcher && run.top_birth != 0 && run.top_is_running() &&
                       (!start.destination || start.destination->publisher == run.top);
  return can_ask && sigqueue(run.top, kReportSignal, {.sival_int = kReportRequest}) == 0;
}

}  // namespace

bool start_background_report() {
  if (std::exchange(owner, getpid()) != getpid()) renderer = nullptr;
  const Nanos now = system_time(CLOCK_MONOTONIC);
  if (now < next_allowed || gpu_data_is_pending()) return false;
  next_allowed = now + pause_between;
  if (renderer != nullptr) {
    if (!renderer->has_ended()) return false;
    // If init never reaps zombies, back off, so that a long job's renderers do not use up the pids.
    pause_between = renderer->is_zombie() ? 2 * pause_between : kMinPause;
    delete std::exchange(renderer, nullptr);
  }
  if (ask_launcher()) return true;
  renderer = Renderer::start({.arguments = {"report", "--background", startup().run.folder},
                              .lifetime = kBackgroundLifetime,
                              .own_process_group = true});
  return true;
}

void cancel_background_report() {
  if (renderer != nullptr && owner == getpid()) renderer->stop();
}

}  // namespace torchprof

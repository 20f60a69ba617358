#include "shim/background_report.h"

#include <unistd.h>

#include "shim/gpu.h"
#include "shim/renderer.h"
#include "shim/startup.h"

namespace torchprof {
namespace {

// Under a schedule of many short windows, rendering must not become a second job.
constexpr std::chrono::seconds kShortestPause(2);
constexpr int kPausePerRendering = 4;
// One that hangs must end even if the job is killed.
constexpr std::chrono::hours kLifetime(1);

Renderer* renderer;
pid_t owner;  // a forked child has a copy of these, and no renderer
Nanos began;
Nanos next_allowed;

}  // namespace

bool start_background_report() {
  if (std::exchange(owner, getpid()) != getpid()) renderer = nullptr;
  const Nanos now = system_time(CLOCK_MONOTONIC);
  if (renderer != nullptr) {
    if (!renderer->wait({})) return false;
    next_allowed = began + std::max<Nanos>(kShortestPause, kPausePerRendering * (renderer->ended() - began));
    delete std::exchange(renderer, nullptr);
  }
  if (now < next_allowed || gpu_data_is_on_its_way()) return false;
  began = now;
  renderer = Renderer::start({"report", "--background", startup().run.folder}, false, kLifetime);
  return true;
}

void cancel_background_report() {
  if (renderer != nullptr && owner == getpid()) renderer->stop();
}

}  // namespace torchprof

#include "launcher/runs/render_lock.h"

#include <sys/file.h>

#include <thread>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/run.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// A background rendering and the cooldown after it together last this many times as long as the rendering.
constexpr int kPeriodPerRendering = 4;

// This file holds the Unix time at which the cooldown ends. A waiting renderer holds a lock on the file.
std::string cooldown_file(const fs::path& run) {
  return recording_folder(run) + "/." + host_name() + ".rest";
}

Nanos cooldown_left(const fs::path& run) {
  return Nanos(parse_number<int64_t>(read_small_file(cooldown_file(run))).value_or(0)) -
         system_time(CLOCK_REALTIME);
}

}  // namespace

RenderLock acquire_render_lock(const fs::path& folder) {
  RenderLock lock = std::make_unique<OpenFile>(folder, O_RDONLY | O_DIRECTORY);
  flock(lock->descriptor(), LOCK_EX);
  return lock;
}

RenderLock acquire_background_render_lock(const fs::path& run) {
  const OpenFile queue(cooldown_file(run), O_RDWR | O_CREAT);
  if (flock(queue.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  while (true) {
    RenderLock lock = acquire_render_lock(run);
    const Nanos cooldown = cooldown_left(run);
    if (cooldown <= Nanos()) return lock;
    lock.reset();  // the job's final report must not wait for the cooldown
    std::this_thread::sleep_for(cooldown);
  }
}

void start_cooldown(const fs::path& run, Nanos began) {
  const Nanos until = began + kPeriodPerRendering * (system_time(CLOCK_REALTIME) - began);
  write_small_file(cooldown_file(run), std::to_string(until.count()));
}

}  // namespace torchprof

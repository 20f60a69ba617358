#include "launcher/runs/render_lock.h"

#include <sys/file.h>

#include <thread>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/run.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr int kTimePerRendering = 4;

// Holds the Unix time at which the rest ends. The renderer that is waiting has it locked.
std::string rest_file(const fs::path& run) { return recording_folder(run) + "/." + host_name() + ".rest"; }

Nanos rest_left(const fs::path& run) {
  return Nanos(parse_number<int64_t>(read_small_file(rest_file(run))).value_or(0)) -
         system_time(CLOCK_REALTIME);
}

}  // namespace

RenderLock wait_for_turn(const fs::path& folder) {
  RenderLock turn = std::make_unique<OpenFile>(folder, O_RDONLY | O_DIRECTORY);
  flock(turn->descriptor(), LOCK_EX);
  return turn;
}

RenderLock wait_for_background_turn(const fs::path& run) {
  const OpenFile queue(rest_file(run), O_RDWR | O_CREAT);
  if (flock(queue.descriptor(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) return nullptr;
  while (true) {
    RenderLock turn = wait_for_turn(run);
    const Nanos rest = rest_left(run);
    if (rest <= Nanos()) return turn;
    turn.reset();  // the job's last report must not wait for the rest to end
    std::this_thread::sleep_for(rest);
  }
}

void rest_after_background_report(const fs::path& run, Nanos began) {
  const Nanos until = began + kTimePerRendering * (system_time(CLOCK_REALTIME) - began);
  write_small_file(rest_file(run), std::to_string(until.count()));
}

}  // namespace torchprof

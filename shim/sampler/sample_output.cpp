#include "shim/sampler/sample_output.h"

#include <unistd.h>

#include "collector/sampling/old_sample_files.h"
#include "shim/process/process_recording.h"
#include "shim/process/recording_folder.h"
#include "shim/process/startup.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

constexpr uint64_t kMaxBytes = 64 << 20;
constexpr Nanos kMaxTimeOutsideImports = 5s;
constexpr Nanos kMaxTimeIfForked = 500ms;
constexpr Nanos kMaxTime = 60s;
constexpr size_t kMaxWaiting = 20'000;

// Inherited by forked children, whose files then add no folder and no report that the run would not have had.
bool some_file_was_opened;

template <typename... Functions>
struct Overloaded : Functions... {
  using Functions::operator()...;
};
template <typename... Functions>
Overloaded(Functions...) -> Overloaded<Functions...>;

}  // namespace

bool SampleOutput::begin_round(Ticks previous, const ClockLine& line, Nanos time_outside_imports) {
  const RecordingWriter* recording = existing_recording();
  if (!is_open_) {
    if (recording == nullptr && waiting_.size() < kMaxWaiting &&
        line.length(previous - origin_.ticks) < kMaxTime &&
        time_outside_imports < (some_file_was_opened ? kMaxTimeIfForked : kMaxTimeOutsideImports))
      return !recording_was_refused();
    if (!open()) return false;
    log_.advance(origin_.ticks, 0, false, line);
    for (const Item& item : std::exchange(waiting_, {})) add(item);
  }
  FileHeader& header = log_.pool().header();
  if (recording != nullptr) header.steps_begun = load_acquire(recording->header().steps_begun);
  log_.advance(previous, header.steps_begun,
               recording != nullptr && load_acquire(recording->header().window) != WindowReason::kNone, line);
  if (line.length(previous - anchored_) > 100ms) {
    anchored_ = previous;
    log_.pool().refresh_anchor();
  }
  return true;
}

bool SampleOutput::open() {
  const auto create_in = [&](const std::string& folder, ControlPage& control) {
    const Settings& settings = startup().settings;
    const DiskBudget budget(control.recorded_bytes, settings.max_run_bytes);
    const bool removed = remove_old_sample_files(folder, budget);
    const DiskQuota quota{std::min(settings.max_bytes, kMaxBytes), budget, DiskUse::kNewHelper,
                          2 * kChunkBytes};
    if (const int error = log_.create(folder, quota, clock_, origin_)) return error;
    log_.pool().header().siblings_removed = removed ? 1 : 0;
    describe_process(log_.pool().header(), log_.journal());
    return 0;
  };
  if (RecordingWriter* recording = existing_recording()) {
    // The run's folder is not made again, in case the program has deleted it.
    ControlPage& control = open_control(recording->folder(), recording->folder());
    is_open_ = create_in(recording->folder(), control) == 0;
    FileHeader& header = recording->header();
    if (!is_open_)
      store_release(load_acquire(header.helper_of) != 0 ? control.helpers_refused : header.samples_refused,
                    1U);
  } else {
    is_open_ = !recording_was_refused() && create_in_run(create_in).empty();
  }
  some_file_was_opened |= is_open_;
  return is_open_;
}

void SampleOutput::add(const Item& item) {
  if (!is_open_) return waiting_.push_back(item);
  std::visit(Overloaded{[&](const ThreadEnded& ended) { log_.thread_ended(ended.tid); },
                        [&](const std::string& notice) { log_.journal().append_text(Tag::kNotice, notice); },
                        [&](const auto& measured) { log_.add(measured); }},
             item);
}

void SampleOutput::flush() {
  if (is_open_) log_.flush();
}

void SampleOutput::seal(int exit_status) {
  if (is_open_) seal_recording_file(log_.pool(), exit_status);
}

}  // namespace torchprof

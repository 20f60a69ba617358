#include "report/read/load_run.h"

#include <fmt/format.h>

#include <memory>

#include "collector/text.h"
#include "report/read/backward_links.h"
#include "report/read/complete_steps.h"
#include "report/read/copied_files.h"
#include "report/read/nesting.h"
#include "report/read/recorded_gpu.h"
#include "report/read/recorded_memory.h"
#include "report/read/windows.h"

namespace torchprof {
namespace {

// Such a helper's recording has nothing to show, and may be removed at any moment.
bool is_spent(const RecordingInfo& info) {
  return !info.alive && info.header.following != 0 && info.header.window_begin == Ticks{};
}

Profile load_rank(int rank, const std::vector<ProcessImages>& members, const Clocks& clocks) {
  Profile profile{.rank = rank};
  profile.trace_name = members.front().front().path.stem().string() + ".pt.trace.json.gz";
  for (const ProcessImages& images : members) {
    if (!profile.processes.empty() && is_spent(images.back())) continue;
    ProcessRecord record = read_process(images, clocks, profile);
    Process& process = record.process;
    link_backward_spans(process);
    if (profile.processes.empty()) {
      complete_steps(record, profile);
      process.windows = choose_windows(record, profile, profile.notices);
      profile.life = record.life;
      profile.loop = std::move(record.loop);
    } else {
      process.windows = choose_helpers_windows(record, profile);
    }
    trim_gpu_activity(record, profile);
    trim_memory(record, profile);
    if (trim_to_windows(process)) link_backward_spans(process);
    const bool has_nothing =
        process.tracks.empty() && process.gpu.events.empty() && images.back().header.reaped == Ticks{};
    if (profile.processes.empty() || !has_nothing) profile.processes.push_back(std::move(process));
  }
  return profile;
}

}  // namespace

Source open_run(const RunFolder& run) {
  if (run.recordings.empty()) {
    throw std::runtime_error(run.unreadable.empty() ? run.path.string() + " holds no recording"
                                                    : run.unreadable.front());
  }
  Source source{.name = valid_utf8(run.path.filename().string()),
                .started = Nanos::max(),
                .copies = copies_of_run(run.path)};
  for (const std::string& reason : run.unreadable)
    source.notices.push_back(valid_utf8("Left out " + reason + "."));
  const auto clocks = std::make_shared<Clocks>(run.recordings);
  for (const RecordingInfo& info : run.recordings) {
    source.started = std::min(source.started, clocks->line(info).unix_time(info.header.first_anchor.ticks));
  }
  const Recording first = read_outline(run.recordings.front());
  source.settings = settings_from(first.settings);
  source.command = valid_utf8(first.run_command);
  for (const auto& [rank, members] : group_by_rank(run.recordings)) {
    source.ranks.emplace_back(
        [rank = rank, members = members, clocks] { return load_rank(rank, members, *clocks); });
  }
  return source;
}

}  // namespace torchprof

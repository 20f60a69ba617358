#include "launcher/runs/render_run.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <set>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/run.h"
#include "collector/reader/process_state.h"
#include "collector/recording/disk_budget.h"
#include "collector/schedule/control.h"
#include "launcher/cli/messages.h"
#include "launcher/runs/collect_spool.h"
#include "launcher/runs/render_lock.h"
#include "report/io/atomic_file.h"
#include "report/read/recording/load_run.h"
#include "report/render/render.h"
#include "report/render/terminal.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;
using Trigger = RenderRequest::Trigger;

// A run is rendered again only if another rank ended during the previous pass.
constexpr int kMaxPasses = 8;

// The stamp file identifies the state of the recordings that the run's report was made from.
fs::path stamp_of(const RunFolder& run) { return recording_folder(run.path) + "/.rendered"; }

void mark_rendered(const RunFolder& run) {
  try {
    const AtomicFile stamp(stamp_of(run));
    stamp.append(recorded_state(run));
    stamp.commit();
  } catch (const std::system_error&) {
    // A missing stamp only costs a second rendering.
    unlink(stamp_of(run).c_str());
  }
}

bool is_running_here(const RunFolder& run) {
  return std::ranges::any_of(run.recordings, &RecordingInfo::running);
}

std::set<fs::path> ended_ranks(const RunFolder& run) {
  std::set<fs::path> names;
  for (const RecordingInfo& info : run.recordings) {
    if (info.header.helper_of == 0 && state_of(info).has_ended()) names.insert(info.path.filename());
  }
  return names;
}

RenderedReport render_once(RunFolder run, Trigger trigger) {
  std::mutex mutex;
  std::set<fs::path> unused;
  RunSelection selection;
  if (trigger != Trigger::kUserRequest) {
    selection.on_unused = [&](const RecordingInfo& info) {
      const std::lock_guard lock(mutex);
      unused.insert(info.path);
    };
  }
  const Source source = open_run(run, selection);
  const bool background = trigger == Trigger::kBackground;
  const bool has_other_hosts = std::ranges::any_of(
      run.recordings, [](const RecordingInfo& info) { return field_text(info.header.host) != host_name(); });
  RenderedReport report = render_report(
      source, run.path,
      {.uses_all_cores = !background,
       .takes_old_digests = background && source.ranks.size() > kMaxRanksInMergedTrace && has_other_hosts});
  source.quotes->save();
  for (const fs::path& path : unused) remove_recording(path);
  std::erase_if(run.recordings, [&](const RecordingInfo& info) { return unused.contains(info.path); });
  mark_rendered(run);
  return report;
}

}  // namespace

bool needs_report(const RunFolder& run, const RenderRequest& request) {
  if (request.trigger == Trigger::kBackground) return is_running_here(run);
  if (request.exiting_pid != 0 && run.recordings.empty()) return false;
  if (request.trigger != Trigger::kProcessExiting) return true;
  // The exiting process's own descendants do not count: they may linger, or call _exit and never report.
  const bool another_will_report = std::ranges::any_of(run.recordings, [&](const RecordingInfo& info) {
    return info.running() && std::ranges::count(info.header.ancestors, request.exiting_pid) == 0;
  });
  return !another_will_report && !is_rendered(run);
}

RenderedReport render_report(const Source& source, const fs::path& folder, const ReduceOptions& options) {
  const Settings settings = with_environment(source.settings);
  const Summary summary = render(source, settings, folder, options);
  return {.folder = folder,
          .settings = settings,
          .title = summary.title,
          .run_name = summary.run,
          .trace = summary.trace ? summary.trace->path : "",
          .closing_lines = closing_lines(summary, folder)};
}

void print_closing_lines(const RenderedReport& report) {
  if (!report.settings.quiet) fputs(report.closing_lines.c_str(), stderr);
}

std::optional<RenderedReport> render_run(const fs::path& path, const RenderRequest& request) {
  const bool background = request.trigger == Trigger::kBackground;
  RenderLock lock;
  if (background) {
    setpriority(PRIO_PROCESS, 0, 19);
    lock = acquire_background_render_lock(path);
    if (!lock) return std::nullopt;
    AtomicFile::limit_total_bytes(share_of_disk(path, 0));
  }
  const Nanos began = system_time(CLOCK_REALTIME);
  try_to_collect_spool(path, background);
  if (!lock) lock = acquire_render_lock(path);
  RunFolder run = list_run(path);
  std::optional<RenderedReport> rendering;
  for (int pass = 1; pass > 1 || needs_report(run, request); ++pass) {
    const std::set<fs::path> ended = ended_ranks(run);
    try {
      rendering = render_once(std::move(run), request.trigger);
    } catch (const std::system_error& error) {
      // Another renderer may have moved a recording out of the spool.
      if (error.code() != std::errc::no_such_file_or_directory || pass == kMaxPasses) throw;
      rendering.reset();
    }
    run = list_run(path);
    // Once the job has ended, no later report is expected: a process that is still running may never ask.
    const bool later_report_expected =
        (background || request.trigger == Trigger::kUserRequest) && is_running_here(run);
    if (rendering && (pass == kMaxPasses || later_report_expected || ended_ranks(run) == ended)) break;
  }
  if (background) start_cooldown(path, began);
  if (rendering) print_closing_lines(*rendering);
  return rendering;
}

bool is_rendered(const RunFolder& run) { return read_small_file(stamp_of(run)) == recorded_state(run); }

}  // namespace torchprof

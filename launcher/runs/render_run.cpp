#include "launcher/runs/render_run.h"

#include <fmt/format.h>
#include <sys/resource.h>

#include <set>

#include "collector/base/host.h"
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
using Occasion = RenderRequest::Occasion;

// Each further pass needs another rank to have ended during the one before.
constexpr int kMaxPasses = 8;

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

bool runs_here(const RunFolder& run) { return std::ranges::any_of(run.recordings, &RecordingInfo::running); }

bool is_wanted(const RunFolder& run, const RenderRequest& request) {
  if (request.occasion == Occasion::kBackground) return runs_here(run);
  if (request.leaving != 0 && run.recordings.empty()) return false;
  if (request.occasion != Occasion::kProcessLeaving) return true;
  // A process's own descendants do not count: they may linger, or leave by _exit and never report.
  const bool another_will_report = std::ranges::any_of(run.recordings, [&](const RecordingInfo& info) {
    return info.running() && std::ranges::count(info.header.ancestors, request.leaving) == 0;
  });
  return !another_will_report && !is_rendered(run);
}

std::set<fs::path> ended_ranks(const RunFolder& run) {
  std::set<fs::path> names;
  for (const RecordingInfo& info : run.recordings) {
    if (info.header.helper_of == 0 && state_of(info).has_ended()) names.insert(info.path.filename());
  }
  return names;
}

RenderedReport render_once(RunFolder run, bool may_remove_helpers) {
  std::set<fs::path> unused;
  RunSelection selection;
  if (may_remove_helpers) selection.on_unused = [&](const RecordingInfo& info) { unused.insert(info.path); };
  RenderedReport report = render_report(open_run(run, selection), run.path);
  for (const fs::path& path : unused) remove_recording(path);
  std::erase_if(run.recordings, [&](const RecordingInfo& info) { return unused.contains(info.path); });
  mark_rendered(run);
  return report;
}

// A folder with room for the report and not for the recordings still gets its report.
void try_to_collect(const fs::path& run, bool quietly) {
  try {
    collect_spool(run);
  } catch (const std::system_error& error) {
    if (quietly) return;
    complain(
        fmt::format("a recording stays in this host's spool, until `torchprof report` here can copy it: {}",
                    error.what()));
  }
}

}  // namespace

RenderedReport render_report(const Source& source, const fs::path& folder) {
  const Settings settings = with_environment(source.settings);
  const Summary summary = render(source, settings, folder);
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
  const bool background = request.occasion == Occasion::kBackground;
  RenderLock turn;
  if (background) {
    setpriority(PRIO_PROCESS, 0, 19);
    turn = wait_for_background_turn(path);
    if (!turn) return std::nullopt;
    AtomicFile::limit_total_bytes(share_of_disk(path, 0));
  }
  const Nanos began = system_time(CLOCK_REALTIME);
  try_to_collect(path, background);
  if (!turn) turn = wait_for_turn(path);
  RunFolder run = list_run(path);
  std::optional<RenderedReport> rendering;
  for (int pass = 1; pass > 1 || is_wanted(run, request); ++pass) {
    const std::set<fs::path> ended = ended_ranks(run);
    try {
      rendering = render_once(std::move(run), request.occasion != Occasion::kAsked);
    } catch (const std::system_error& error) {
      // Another renderer may have moved a recording out of the spool.
      if (error.code() != std::errc::no_such_file_or_directory || pass == kMaxPasses) throw;
      rendering.reset();
    }
    run = list_run(path);
    // At the job's end, a process that still runs may be one that lingers and never reports.
    const bool another_is_due = (background || request.occasion == Occasion::kAsked) && runs_here(run);
    if (rendering && (pass == kMaxPasses || another_is_due || ended_ranks(run) == ended)) break;
  }
  if (background) rest_after_background_report(path, began);
  if (rendering) print_closing_lines(*rendering);
  return rendering;
}

bool is_rendered(const RunFolder& run) { return read_small_file(stamp_of(run)) == recorded_state(run); }

}  // namespace torchprof

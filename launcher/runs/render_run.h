// Renders a run's report into the run's folder. Any process on any host may do so, in any order.
//
// A host copies its spool into the run's folder before listing that folder. After writing the report, the
// host lists the folder again, and starts over if a rank has ended meanwhile. So the report that is written
// last has every rank that has ended, even where file locks do not reach across nodes.
#pragma once

#include <filesystem>
#include <optional>

#include "launcher/publish/publish.h"
#include "report/read/recording/run_folder.h"
#include "report/render/reduce.h"

namespace torchprof {

struct RenderRequest {
  enum class Trigger {
    kUserRequest,     // the user asked for the report
    kBackground,      // the job is running: render at low priority, within a share of the disk
    kProcessExiting,  // render only if the exiting process is its host's last, and the report is stale
    kJobEnded,        // always render
  };
  Trigger trigger = Trigger::kUserRequest;
  int exiting_pid = 0;  // the pid of the exiting process that asks, if any
};

// Writes the report of `source` into `folder`, with the source's settings as overridden by the environment.
RenderedReport render_report(const Source& source, const std::filesystem::path& folder,
                             const ReduceOptions& options = {});
void print_closing_lines(const RenderedReport& report);

// Writes the report into the run's folder, and prints the closing lines. Returns nothing if no report was
// needed. Throws std::system_error if the folder cannot be written.
std::optional<RenderedReport> render_run(const std::filesystem::path& run, const RenderRequest& request);

bool needs_report(const RunFolder& run, const RenderRequest& request);

// Whether the report in the run's folder includes everything that `run` holds.
bool is_rendered(const RunFolder& run);

}  // namespace torchprof

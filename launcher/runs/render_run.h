// The one place where a run's own report is made, by any process on any of its hosts, in any order.
//
// A host copies its spool into the run's folder before it looks at that folder. After it has written the
// report it looks again, and starts over if a rank has ended meanwhile. So the report that is written last
// has every rank that has ended, even where file locks do not reach across nodes.
#pragma once

#include <filesystem>
#include <optional>

#include "launcher/publish/publish.h"
#include "report/model/source.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

struct RenderRequest {
  enum class Occasion {
    kAsked,           // by the user
    kBackground,      // by a job that goes on: at low priority, and within a share of the disk
    kProcessLeaving,  // only if that process is the last on its host, and the report lacks something
    kJobEnded,
  };
  Occasion occasion = Occasion::kAsked;
  int leaving = 0;  // the pid of the exiting process that asks, if any
};

// Writes the report of `source` into `folder`, with the source's settings as overridden by the environment.
RenderedReport render_report(const Source& source, const std::filesystem::path& folder);
void print_closing_lines(const RenderedReport& report);

// Writes the report into the run's folder, and prints the closing lines. Returns nothing if no report was
// needed. Throws std::system_error if the folder cannot be written.
std::optional<RenderedReport> render_run(const std::filesystem::path& run, const RenderRequest& request);

// Whether the report in the run's folder is of all that `run` holds.
bool is_rendered(const RunFolder& run);

}  // namespace torchprof

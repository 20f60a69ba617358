#include "launcher/commands/report.h"

#include <fmt/format.h>
#include <sys/file.h>

#include "collector/host.h"
#include "collector/open_file.h"
#include "collector/run.h"
#include "launcher/commands/find_run.h"
#include "launcher/messages.h"
#include "report/read/load_run.h"
#include "report/render.h"
#include "report/write/terminal.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// A process's own descendants do not count: they may linger, or leave by _exit and never report.
bool others_will_report(const RunFolder& run, int leaving) {
  return std::ranges::any_of(run.recordings, [&](const RecordingInfo& info) {
    return info.running() && std::ranges::count(info.header.ancestors, leaving) == 0;
  });
}

// The same for two renderings only if nothing was recorded between them.
std::string state_of(const RunFolder& run) {
  uint64_t hash = 0;
  for (const RecordingInfo& info : run.recordings) {
    hash = hash_text(info.path.filename().string(), hash);
    if (info.running()) hash += static_cast<uint64_t>(info.last_anchor.ticks);
  }
  return hexadecimal(hash);
}

Settings settings_for(const Source& source) {
  Settings settings = default_settings();
  for (const std::string& assignment : source.settings) apply_setting(assignment, settings);
  return with_environment(settings);
}

void report_on_run(const fs::path& path, const fs::path& folder, std::optional<int> leaving) {
  // Renderers of one folder take turns, and each looks at the run only when its turn has come.
  const OpenFile turn(folder, O_RDONLY | O_DIRECTORY);
  flock(turn.descriptor(), LOCK_EX);
  const RunFolder run = list_run(path);
  const std::string stamp = recording_folder(path) + "/.rendered";
  if (leaving && (run.recordings.empty() || others_will_report(run, *leaving) ||
                  read_small_file(stamp) == state_of(run))) {
    return;
  }
  const Source source = open_run(run);
  const Settings settings = settings_for(source);
  const Summary summary = render(source, settings, folder);
  if (!settings.quiet) fputs(closing_lines(summary, folder).c_str(), stderr);
  if (folder != path) return;
  collect_spool(run);
  write_small_file(stamp, state_of(run));
}

}  // namespace

void report(const ReportOptions& options) {
  if (options.paths.size() > 1) throw UsageError("give one run at a time");
  const fs::path run = find_run(options.paths.empty() ? "" : options.paths.front());
  const fs::path folder = options.output.empty() ? run : fs::weakly_canonical(fs::absolute(options.output));
  try {
    fs::create_directories(folder);
    report_on_run(run, folder, options.leaving);
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot write the report in {}: {}. The recording is kept; `torchprof report -o "
                    "DIR` writes elsewhere.",
                    folder.string(), error.code().message()));
  }
}

}  // namespace torchprof

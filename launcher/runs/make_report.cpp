#include "launcher/runs/make_report.h"

#include <fmt/chrono.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/config/run.h"
#include "launcher/cli/messages.h"
#include "launcher/publish/publish.h"
#include "launcher/runs/find_run.h"
#include "launcher/runs/open_input.h"
#include "launcher/runs/render_lock.h"
#include "launcher/runs/render_run.h"
#include "report/io/async.h"
#include "report/read/recording/load_run.h"
#include "report/read/trace/load_traces.h"
#include "report/render/render.h"
#include "report/render/terminal.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// A recording's own PUBLISH does not count: to look at a run again must not write to its job's store.
std::optional<Destination> destination_of(const ReportOptions& options) {
  if ("--publish=" + options.destination == kPublishAsInherited)
    return parse_destination(variable(kDestinationVariable));
  if (!options.destination.empty()) return parse_destination(options.destination);
  const Settings settings = with_environment(default_settings());
  return find_destination(settings, Run{}, {"python3"}, Viewpoint::kOwnCommand);
}

RenderRequest request_of(const ReportOptions& options, const std::optional<Destination>& destination) {
  using Occasion = RenderRequest::Occasion;
  if (options.background) return {Occasion::kBackground};
  // A task's entry process publishes whatever its other processes have done.
  if (options.job_ended || (destination && options.leaving == destination->publisher))
    return {Occasion::kJobEnded, options.leaving.value_or(0)};
  if (options.leaving) return {Occasion::kProcessLeaving, *options.leaving};
  return {Occasion::kAsked};
}

// Returns the settings that the report was made with.
Settings render_into(const fs::path& folder, const Source& source) {
  Settings settings = with_environment(source.settings);
  fs::create_directories(folder);
  const RenderLock turn = wait_for_turn(folder);
  const Summary summary = render(source, settings, folder);
  if (!settings.quiet) fputs(closing_lines(summary, folder).c_str(), stderr);
  return settings;
}

// summary.json beside a trace is taken for another by viewers, and a file in traces/ could be replaced.
void check_not_beside_input(const fs::path& folder, const std::vector<TracePath>& files) {
  if (is_run_folder(folder))
    throw UsageError(folder.string() +
                     " is a run's folder, whose report would be replaced; choose another with -o");
  for (const TracePath& file : files) {
    for (const fs::path& home :
         {fs::absolute(file.path).parent_path(), fs::canonical(file.path).parent_path()}) {
      std::error_code missing;
      if (fs::equivalent(home, folder, missing) || fs::equivalent(home, folder / "traces", missing)) {
        throw UsageError(
            fmt::format("the report would be written beside {}, and taken for a trace; give -o a folder "
                        "of its own, such as {}",
                        file.path.string(), (folder / "report").string()));
      }
    }
  }
}

fs::path make_new_folder(const Settings& settings, const std::string& source_name) {
  const fs::path parent = fs::absolute(settings.dir);
  const std::string name = fmt::format("{:%Y%m%d-%H%M%S}-{}", fmt::gmtime(time(nullptr)),
                                       source_name.substr(0, source_name.find('.')));
  fs::create_directories(parent);
  fs::path folder = parent / name;
  for (int count = 2; !fs::create_directory(folder); ++count)
    folder = parent / fmt::format("{}-{}", name, count);
  return folder;
}

// For traces, and for several nodes' runs: neither has a folder that the report belongs in.
void report_in_new_folder(const ReportOptions& options, const std::vector<TracePath>& files) {
  fs::path folder = options.output.empty() ? "" : fs::weakly_canonical(fs::absolute(options.output));
  if (!folder.empty()) check_not_beside_input(folder, files);
  const Source source = files.empty() ? open_input(options.paths, options.attempt) : open_traces(files);
  const Settings settings = with_environment(source.settings);
  try {
    if (folder.empty()) folder = make_new_folder(with_environment(default_settings()), source.name);
    render_into(folder, source);
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("cannot write the report in {}: {}. `-o DIR` writes elsewhere.",
                                         folder.empty() ? settings.dir : folder.string(),
                                         error.code().message()));
  }
  if (const auto destination = destination_of(options))
    publish({.destination = *destination, .folder = folder, .quiet = settings.quiet});
}

}  // namespace

void report(const ReportOptions& options) {
  if (options.attempt && are_traces(options.paths))
    throw UsageError("--attempt is for runs, and these are traces");
  if (are_traces(options.paths)) return report_in_new_folder(options, list_traces(options.paths));
  if (options.paths.size() > 1) return report_in_new_folder(options, {});
  const fs::path run = find_run(options.paths.empty() ? "" : options.paths.front());
  const fs::path folder = options.output.empty() ? run : fs::weakly_canonical(fs::absolute(options.output));
  const std::optional<Destination> destination = destination_of(options);
  if (options.attempt && folder == run)
    throw UsageError(
        "--attempt needs -o with a folder of its own, since the run's folder shows the latest attempt");
  std::optional<Settings> settings;
  try {
    // The lowest priority is a thread's for good, and under it a busy job would starve an upload.
    const auto work = [&]() -> std::optional<Settings> {
      if (folder == run) return render_run(run, request_of(options, destination));
      return render_into(folder, open_run(list_run(run), {options.attempt}));
    };
    settings = options.background && destination ? run_async(work).get() : work();
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot write the report in {}: {}. The recording is kept; `torchprof report -o "
                    "DIR` writes elsewhere.",
                    folder.string(), error.code().message()));
  }
  if (settings && destination)
    publish({*destination, folder, list_run(run), options.background, settings->quiet});
}

}  // namespace torchprof

#include "launcher/runs/make_report.h"

#include <fmt/format.h>

#include "collector/base/host.h"
#include "collector/config/run.h"
#include "launcher/cli/messages.h"
#include "launcher/runs/find_run.h"
#include "launcher/runs/open_input.h"
#include "launcher/runs/render_lock.h"
#include "launcher/runs/wide_job.h"
#include "report/io/async.h"
#include "report/io/readable.h"
#include "report/read/recording/load_run.h"
#include "report/read/trace/load_traces.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

RenderedReport render_into(const fs::path& folder, const Source& source) {
  fs::create_directories(folder);
  const RenderLock lock = acquire_render_lock(folder);
  RenderedReport report = render_report(source, folder);
  print_closing_lines(report);
  return report;
}

// Refuses an output folder that holds the input. Trace viewers would mistake summary.json for another trace,
// and an input in the folder's traces/ could be overwritten.
void check_output_folder(const fs::path& folder, const std::vector<TracePath>& files) {
  if (is_run_folder(folder))
    throw UsageError(folder.string() +
                     " is a run's folder, whose report would be replaced; choose another with -o");
  for (const TracePath& file : files) {
    for (const fs::path& input_folder :
         {fs::absolute(file.path).parent_path(), fs::canonical(file.path).parent_path()}) {
      std::error_code missing;
      // A file that was found in a folder of folders may lie deeper in traces/.
      const bool under_traces =
          !file.named && input_folder.string().starts_with((folder / "traces/").string());
      if (under_traces || fs::equivalent(input_folder, folder, missing) ||
          fs::equivalent(input_folder, folder / "traces", missing)) {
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
  const std::string name = fmt::format("{}-{}", date_for_name(system_time(CLOCK_REALTIME)),
                                       source_name.substr(0, source_name.find('.')));
  fs::create_directories(parent);
  fs::path folder = parent / name;
  for (int count = 2; !fs::create_directory(folder); ++count)
    folder = parent / fmt::format("{}-{}", name, count);
  return folder;
}

// Renders traces, or the runs of several nodes. Neither input has one folder that the report belongs in.
RenderedReport render_in_new_folder(const ReportRequest& request, const std::vector<TracePath>& files) {
  fs::path folder = request.output.empty() ? "" : fs::weakly_canonical(fs::absolute(request.output));
  if (!folder.empty()) check_output_folder(folder, files);
  const Source source = files.empty() ? open_input(request.paths, request.attempt)
                                      : open_traces(files, step_marker_from_environment(),
                                                    {folder.empty() ? folder : digest_folder(folder)});
  const Settings settings = with_environment(source.settings);
  try {
    if (folder.empty()) folder = make_new_folder(with_environment(default_settings()), source.name);
    return render_into(folder, source);
  } catch (const std::system_error& error) {
    throw std::runtime_error(fmt::format("cannot write the report in {}: {}. `-o DIR` writes elsewhere.",
                                         folder.empty() ? settings.dir : folder.string(),
                                         error.code().message()));
  }
}

// The files of one rank must be in one part, and their names normally differ only after the first dot.
std::vector<TracePath> files_of_part(const std::vector<TracePath>& files, const ReportPart& part) {
  const auto start_of = [](const TracePath& file) {
    const std::string name = file.path.filename().string();
    return name.substr(0, name.find('.'));
  };
  std::map<std::string, size_t> numbers;
  for (const TracePath& file : files) numbers.try_emplace(start_of(file), numbers.size());
  std::vector<TracePath> own;
  for (size_t i = 0; i < files.size(); ++i) {
    if ((numbers.size() >= part.count ? numbers[start_of(files[i])] : i) % part.count == part.index)
      own.push_back(files[i]);
  }
  return own;
}

void reduce_part(const ReportRequest& request, const ReportPart& part) {
  const bool traces = are_traces(request.paths);
  if (request.output.empty() && (traces || request.paths.size() > 1))
    throw UsageError("--part needs -o, with the same folder for every part and for the merge");
  const fs::path folder = !request.output.empty()
                              ? fs::weakly_canonical(fs::absolute(request.output))
                              : find_run(request.paths.empty() ? "" : request.paths.front());
  Source source;
  if (traces) {
    const std::vector<TracePath> all = list_traces(request.paths);
    check_output_folder(folder, all);
    fs::create_directories(digest_folder(folder));
    if (const std::vector<TracePath> files = files_of_part(all, part); !files.empty())
      source = open_traces(files, step_marker_from_environment(), {digest_folder(folder), true});
  } else {
    source = open_input(request.paths, request.attempt);
    std::erase_if(source.ranks, [&](const RankLoader& rank) { return rank.rank % part.count != part.index; });
  }
  const Settings settings = with_environment(source.settings);
  reduce_ranks(source, settings, folder, {});
  if (!settings.quiet) {
    complain(
        fmt::format("part {} of {} has reduced {}. Once all parts are done, run the command without --part.",
                    part.index, part.count, counted(std::ssize(source.ranks), "rank")));
  }
}

}  // namespace

std::optional<Destination> destination_from_environment() {
  return find_destination(with_environment(default_settings()), Run{}, {"python3"}, Viewpoint::kOwnCommand);
}

void make_report(const ReportRequest& request) {
  if (request.attempt && are_traces(request.paths))
    throw UsageError("--attempt is for runs, and these are traces");
  if (request.part) return reduce_part(request, *request.part);
  if (const bool traces = are_traces(request.paths); traces || request.paths.size() > 1) {
    const RenderedReport report =
        render_in_new_folder(request, traces ? list_traces(request.paths) : std::vector<TracePath>());
    if (request.destination) publish({*request.destination, report});
    return;
  }
  const fs::path run = find_run(request.paths.empty() ? "" : request.paths.front());
  const fs::path folder = request.output.empty() ? run : fs::weakly_canonical(fs::absolute(request.output));
  if (request.attempt && folder == run)
    throw UsageError(
        "--attempt needs -o with a folder of its own, since the run's folder shows the latest attempt");
  const bool background = request.render.trigger == RenderRequest::Trigger::kBackground;
  std::optional<RenderedReport> report;
  try {
    // A background rendering lowers its thread's priority for good, and at that priority a busy job would
    // starve the upload. So a report that will be published is rendered on a separate thread.
    const auto work = [&]() -> std::optional<RenderedReport> {
      if (folder != run) return render_into(folder, open_run(list_run(run), {request.attempt}));
      const std::optional<RenderRequest> merge = do_this_hosts_part(run, request.render);
      return merge ? render_run(run, *merge) : std::nullopt;
    };
    report = background && request.destination ? run_async(work).get() : work();
  } catch (const std::system_error& error) {
    throw std::runtime_error(
        fmt::format("cannot write the report in {}: {}. The recording is kept; `torchprof report -o "
                    "DIR` writes elsewhere.",
                    folder.string(), error.code().message()));
  }
  if (report && request.destination) publish({*request.destination, *report, list_run(run), background});
}

}  // namespace torchprof

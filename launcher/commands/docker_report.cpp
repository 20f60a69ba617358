#include <fmt/format.h>

#include "collector/base/host.h"
#include "collector/config/run.h"
#include "launcher/cli/messages.h"
#include "launcher/commands/commands.h"
#include "launcher/containers/fetch.h"
#include "launcher/containers/snapshot.h"
#include "launcher/containers/sources.h"
#include "launcher/runs/make_report.h"
#include "report/read/recording/load_run.h"
#include "report/symbolize/copied_files.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// This file in a recording folder marks the run as a copy from a container, which a later fetch may replace.
constexpr const char* kFetchedMarker = ".fetched";

// Resolves the PATH argument as `torchprof report` would inside the container.
std::string path_inside(const Container& container, const std::string& given) {
  Settings settings = default_settings();
  for (const std::string name : {"DIR", "RUN"})
    apply_setting(name + "=" + container.variable(std::string(kSettingPrefix) + name), settings);
  const fs::path named = given.empty() ? fs::path(settings.dir) / settings.run : fs::path(given);
  std::string path = (fs::path("/") / container.working_folder / named).lexically_normal();
  if (path.ends_with('/')) path.pop_back();
  if (path.empty()) throw UsageError("that would read the whole container; name a folder in it, or a trace");
  return path;
}

void move_into_place(const fs::path& recordings, const fs::path& folder) {
  if (is_run_folder(folder)) {
    for (const fs::path& old : {fs::path(recording_folder(folder)), copies_folder(folder), folder / "traces",
                                folder / "merged.json.gz"})
      fs::remove_all(old);
  }
  fs::create_directories(copies_folder(folder));
  write_small_file(recordings / kFetchedMarker, "");
  fs::rename(recordings, recording_folder(folder));
}

// Returns false if there is no run in `path`.
bool report_on_run(const Container& container, const std::string& path, const StagingFolder& staging,
                   const fs::path& folder) {
  const std::string inside = recording_folder(path);
  const fs::path recordings = staging.new_folder("recording");
  const Snapshot snapshot;
  if (!fetch_recordings(container, inside, recordings).empty() || fs::is_empty(recordings)) return false;
  move_into_place(recordings, folder);
  RunFolder run = list_run(folder);
  snapshot.make_consistent(container, inside, staging.new_folder("later"), run);
  fetch_sources(container, run);
  print_closing_lines(render_report(open_run(run), folder));
  return true;
}

// Whether `torchprof report` would read this file, given its path relative to a folder of traces.
bool may_be_trace(const fs::path& name) {
  const std::string file = lower_case(name.filename().string());
  return (name.parent_path().empty() || name.parent_path() == "traces") && !file.starts_with('.') &&
         (file.ends_with(".json") || file.ends_with(".gz"));
}

void report_on_traces(const Container& container, const std::string& path, const StagingFolder& staging,
                      const std::string& output) {
  // The copy keeps the original's name, because the report is named after its input.
  const fs::path copy = staging.new_folder("traces") / base_name(path);
  const std::string failure =
      visit_files(container, path, [&](const ArchiveMember& member, Archive& archive) {
        if (member.name.empty()) return save(archive, copy);
        if (!may_be_trace(member.name)) return;
        fs::create_directories((copy / member.name).parent_path());
        save(archive, copy / member.name);
      });
  if (!failure.empty())
    throw std::runtime_error(fmt::format("cannot copy {} from {}: {}", path, container.name, failure));
  if (!fs::exists(copy)) {
    throw std::runtime_error(
        fmt::format("{} in {} holds no recording, and no .json or .json.gz trace", path, container.name));
  }
  const bool only_traces_subfolder = fs::is_directory(copy) && names_in_folder(copy) == Words{"traces"};
  make_report({.paths = {only_traces_subfolder ? copy / "traces" : copy},
               .output = output,
               .destination = destination_from_environment()});
}

}  // namespace

void report_on_container(const std::string& engine, const DockerReportOptions& options) {
  const Settings settings = with_environment(default_settings());
  const fs::path output_root =
      fs::weakly_canonical(fs::absolute(options.output.empty() ? settings.dir : options.output));
  if (!options.output.empty() && is_run_folder(output_root) &&
      !fs::exists(fs::path(recording_folder(output_root)) / kFetchedMarker)) {
    throw UsageError(output_root.string() +
                     " is a run's folder, whose recording would be replaced; choose another with -o");
  }
  const Container container = inspect_container(engine, options.container);
  const std::string path = path_inside(container, options.path);
  const std::string new_name = fmt::format("{}-{}-{}", date_for_name(system_time(CLOCK_REALTIME)),
                                           file_name_part(container.name.substr(0, 40)), getpid());
  const fs::path folder = options.output.empty() ? output_root / new_name : output_root;
  const StagingFolder staging(output_root);
  for (const std::string& candidate : {path, path + "/latest"}) {
    if (!report_on_run(container, candidate, staging, folder)) continue;
    if (options.output.empty()) mark_latest(folder);
    return;
  }
  if (options.path.empty()) {
    throw std::runtime_error(fmt::format(
        "{} has no recording in {}; after the container's name, give the path of a run or of traces",
        container.name, path));
  }
  report_on_traces(container, path, staging, options.output);
}

}  // namespace torchprof

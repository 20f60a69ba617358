#include "launcher/commands/docker_run.h"

#include <fmt/format.h>

#include <csignal>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/config/earlier_run.h"
#include "collector/config/run.h"
#include "collector/config/spool.h"
#include "launcher/cli/installation.h"
#include "launcher/cli/messages.h"
#include "launcher/containers/launch.h"
#include "launcher/containers/libc.h"
#include "launcher/supervise/supervisor.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibraryInside = "/torchprof/lib/libtorchprof.so";
constexpr const char* kProgramInside = "/torchprof/bin/torchprof";
constexpr const char* kRunsInside = "/torchprof/runs";

// A reason to run the container as it was given.
struct Obstacle : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Words joined(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// Unlike --volume, this takes any path, as a field of CSV, and fails if the engine cannot see it.
std::string mount(const fs::path& source, const std::string& target, bool writable) {
  const auto field = [](const std::string& text) {
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  };
  return fmt::format("--mount=type=bind,{},{}{}", field("source=" + fs::canonical(source).string()),
                     field("target=" + target), writable ? "" : ",readonly");
}

// These name places as the host sees them.
bool is_for_host(std::string_view setting) {
  return setting == "DIR" || setting == "SPOOL" || setting == "PUBLISH";
}

Words passed_settings(const Settings& host) {
  Words options;
  for (const std::string& setting : host.given) {
    if (!is_for_host(setting.substr(0, setting.find('='))))
      options.push_back(fmt::format("--env={}{}", kSettingPrefix, setting));
  }
  return options;
}

// Only the engine knows what the image, -e and --env-file come to. So it makes a container that is never
// started.
Container examine(const std::string& engine, const Words& options, const std::string& image,
                  const std::string& library) {
  const ClientOutput made =
      ask(engine, joined({{"create", "--network=none", "--entrypoint=/none"}, options, {image}}),
          ChildStream::kInherited);
  if (!made.failure.empty()) throw Obstacle("cannot look into " + image);
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const std::string_view lines = std::string_view(made.text).substr(0, made.text.find_last_not_of('\n') + 1);
  Container container{
      .engine = engine, .id = std::string(lines.substr(lines.rfind('\n') + 1)), .name = image};
  std::string problem;
  try {
    container = inspect_container(engine, container.id);
    problem = libc_problem(container, library);
  } catch (const std::runtime_error& error) {
    problem = fmt::format("cannot be looked into: {}", error.what());
  }
  container.remove();
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (!problem.empty()) throw Obstacle(image + " " + problem);
  return container;
}

Settings settings_of(const Container& container) {
  std::vector<const char*> entries;
  for (const std::string& entry : container.environment) entries.push_back(entry.c_str());
  entries.push_back(nullptr);
  Settings settings = default_settings();
  const std::vector<std::string> problems = apply_environment(entries.data(), settings);
  if (!problems.empty()) throw UsageError(problems.front());
  return settings;
}

Launch plan_launch(const std::string& engine, const RunOptions& given, Settings settings,
                   const std::string& host_dir) {
  settings.dir = host_dir;
  const Run run = start_run(settings, given.image_and_command);
  set_earlier_run_aside(run);
  const fs::path folder = run.folder;
  Launch launch{.engine = engine,
                .label = fmt::format("torchprof.launch={}-{}-{}", host_name(), getpid(),
                                     system_time(CLOCK_REALTIME).count()),
                .folder = folder,
                .folder_inside = kRunsInside / folder.filename(),
                .remove = given.remove,
                .shared = !settings.run.empty() || fs::exists(folder)};
  try {
    prepare_folder(launch);
  } catch (const std::system_error& error) {
    throw Obstacle("cannot record in " + folder.string() + ": " + error.code().message());
  }
  return launch;
}

Words recording_options(const Launch& launch, Settings settings, const std::string& preload) {
  settings.dir = kRunsInside;
  settings.run = launch.folder.filename();
  // Inside, the library would take the run's folder for local by the container's own file system.
  const Words places = spool_candidates({.folder = launch.folder});
  const std::string recordings = recording_folder(launch.folder);
  if (settings.spool.empty() && std::ranges::count(places, recordings) == 0) settings.spool = "/tmp";
  // We are the launcher, so no process inside waits at its exit for a report. PID 1, which outlives them all,
  // stands for us.
  const Run run{.folder = launch.folder_inside,
                .spool = settings.spool,
                .top = 1,
                .top_is_launcher = true,
                .started = system_time(CLOCK_REALTIME)};
  return {mount(recordings, recording_folder(run.folder), true),
          "--label=" + launch.label,
          "--env=LD_PRELOAD=" + with_library(preload, kLibraryInside),
          fmt::format("--env={}DIR={}", kSettingPrefix, settings.dir),
          fmt::format("--env={}RUN={}", kSettingPrefix, settings.run),
          fmt::format("--env={}SPOOL={}", kSettingPrefix, settings.spool),
          fmt::format("--env={}={}", kRunVariable, describe_run(run, settings))};
}

// Returns if profiling is switched off.
void profile(const std::string& engine, const RunOptions& given, const Settings& host) {
  const Installation installation = find_installation();
  if (!installation.problem.empty()) throw Obstacle(installation.problem);
  const Words ours = joined({passed_settings(host),
                             {mount(installation.library, kLibraryInside, false),
                              mount(installation.renderer, kProgramInside, false)}});
  const Container model =
      examine(engine, joined({ours, given.shaping}), given.image_and_command.front(), installation.library);
  Settings settings = settings_of(model);
  if (!settings.enable) return;
  if (settings.dir != default_settings().dir)
    complain("the container's TORCHPROF_DIR is ignored; set it on the host to say where the run goes.");
  if (!settings.spool.empty()) settings.spool = fs::path("/") / settings.spool;
  const Launch launch = plan_launch(engine, given, settings, host.dir);
  // Of two values for a variable, the later wins.
  const ProgramExit ending =
      supervise(joined({{engine, "run"},
                        ours,
                        given.options,
                        recording_options(launch, settings, model.variable("LD_PRELOAD")),
                        given.image_and_command}));
  // The recording has the settings that the job had, and ours would override them.
  for (const Setting& setting : setting_table()) {
    if (!is_for_host(setting.name)) set_variable(fmt::format("{}{}", kSettingPrefix, setting.name), "");
  }
  status_of([&] { finish_launch(launch, ending.wait_status != 0); });
  end_as(ending);
}

}  // namespace

void run_in_container(const std::string& engine, const RunOptions& given) {
  // The client must not inherit torchprof's own dispositions, and we must be able to wait for it.
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGCHLD}) std::signal(signal, SIG_DFL);
  const Settings host = with_environment(default_settings());
  try {
    if (host.enable) profile(engine, given, host);
  } catch (const Obstacle& obstacle) {
    complain(std::string(obstacle.what()) + ". The container runs unprofiled.");
  }
  become(joined(
      {{engine, "run"}, given.remove ? Words{"--rm"} : Words{}, given.options, given.image_and_command}));
}

}  // namespace torchprof

#include <fmt/format.h>

#include <csignal>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/config/earlier_run.h"
#include "collector/config/run.h"
#include "collector/config/spool.h"
#include "launcher/cli/installation.h"
#include "launcher/cli/messages.h"
#include "launcher/commands/commands.h"
#include "launcher/containers/launch.h"
#include "launcher/containers/libc.h"
#include "launcher/supervise/supervisor.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr const char* kLibraryInside = "/torchprof/lib/libtorchprof.so";
constexpr const char* kProgramInside = "/torchprof/bin/torchprof";
constexpr const char* kRunsInside = "/torchprof/runs";

// Thrown when the container cannot be profiled. The container then runs with the user's arguments alone.
struct CannotProfile : std::runtime_error {
  using std::runtime_error::runtime_error;
};

Words joined(std::initializer_list<Words> parts) {
  Words all;
  for (const Words& part : parts) all.insert(all.end(), part.begin(), part.end());
  return all;
}

// Unlike --volume, --mount accepts any path (as a quoted CSV field), and fails if the engine cannot see it.
std::string mount(const fs::path& source, const std::string& target, bool writable) {
  const auto field = [](const std::string& text) {
    std::string quoted = "\"";
    for (const char c : text) quoted.append(c == '"' ? 2 : 1, c);
    return quoted + '"';
  };
  return fmt::format("--mount=type=bind,{},{}{}", field("source=" + fs::canonical(source).string()),
                     field("target=" + target), writable ? "" : ",readonly");
}

// These settings hold paths on the host, so they are not passed into the container.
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

// Finds the job's environment and checks the image's libc, in a temporary container that is never started.
// Only the engine knows which environment results from the image, -e and --env-file together.
Container probe_image(const std::string& engine, const Words& options, const std::string& image,
                      const std::string& library) {
  const ClientOutput created =
      run_client(engine, joined({{"create", "--network=none", "--entrypoint=/none"}, options, {image}}),
                 ChildStream::kInherited);
  if (!created.failure.empty()) throw CannotProfile("cannot inspect the image " + image);
  // Signals are blocked until the temporary container is removed, so that Ctrl-C does not leave it behind.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const std::string_view lines =
      std::string_view(created.text).substr(0, created.text.find_last_not_of('\n') + 1);
  Container container{
      .engine = engine, .id = std::string(lines.substr(lines.rfind('\n') + 1)), .name = image};
  std::string problem;
  try {
    container = inspect_container(engine, container.id);
    problem = libc_problem(container, library);
  } catch (const std::runtime_error& error) {
    problem = fmt::format("cannot be inspected: {}", error.what());
  }
  container.remove();
  sigprocmask(SIG_SETMASK, &before, nullptr);
  if (!problem.empty()) throw CannotProfile(image + " " + problem);
  return container;
}

Settings settings_of(const Container& container) {
  std::vector<const char*> entries;
  for (const std::string& entry : container.environment) entries.push_back(entry.c_str());
  entries.push_back(nullptr);
  return with_environment(default_settings(), entries.data());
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
    throw CannotProfile("cannot record in " + folder.string() + ": " + error.code().message());
  }
  return launch;
}

Words recording_options(const Launch& launch, Settings settings, const std::string& preload) {
  settings.dir = kRunsInside;
  settings.run = launch.folder.filename();
  // Whether the run's folder needs a local spool is decided here. The library would decide by the container's
  // own file system, which says nothing about the mounted folder.
  const Words candidates = spool_candidates({.folder = launch.folder});
  const std::string recordings = recording_folder(launch.folder);
  if (settings.spool.empty() && std::ranges::count(candidates, recordings) == 0) settings.spool = "/tmp";
  // This process makes the report, so no process in the container should wait for one when it exits. PID 1 is
  // named as the launcher because it outlives every other process in the container.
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

// Runs the container with profiling, and exits. Returns only if the container's settings disable profiling.
void profile(const std::string& engine, const RunOptions& given, const Settings& host) {
  const Installation installation = find_installation();
  if (!installation.problem.empty()) throw CannotProfile(installation.problem);
  const Words torchprof_options = joined({passed_settings(host),
                                          {mount(installation.library, kLibraryInside, false),
                                           mount(installation.renderer, kProgramInside, false)}});
  const Container probe = probe_image(engine, joined({torchprof_options, given.probe_options}),
                                      given.image_and_command.front(), installation.library);
  Settings settings = settings_of(probe);
  if (!settings.enable) return;
  if (settings.dir != default_settings().dir)
    complain("the container's TORCHPROF_DIR is ignored; set it on the host to say where the run goes.");
  if (!settings.spool.empty()) settings.spool = fs::path("/") / settings.spool;
  const Launch launch = plan_launch(engine, given, settings, host.dir);
  // The recording options follow the user's, because the engine uses the last value given for a variable.
  const ProgramExit program_exit =
      supervise(joined({{engine, "run"},
                        torchprof_options,
                        given.options,
                        recording_options(launch, settings, probe.variable("LD_PRELOAD")),
                        given.image_and_command}));
  // The report must use the job's settings, which are in the recording. Our variables would override those.
  for (const Setting& setting : setting_table()) {
    if (!is_for_host(setting.name)) set_variable(fmt::format("{}{}", kSettingPrefix, setting.name), "");
  }
  status_of([&] { finish_launch(launch, program_exit.wait_status != 0); });
  exit_like_program(program_exit);
}

}  // namespace

void run_in_container(const std::string& engine, const RunOptions& given) {
  // The engine's client must not inherit ignored signals, and waiting for it needs the default SIGCHLD.
  for (const int signal : {SIGPIPE, SIGXFSZ, SIGCHLD}) std::signal(signal, SIG_DFL);
  const Settings host = with_environment(default_settings());
  try {
    if (host.enable) profile(engine, given, host);
  } catch (const CannotProfile& reason) {
    complain(std::string(reason.what()) + ". The container runs unprofiled.");
  }
  exec_or_exit(joined(
      {{engine, "run"}, given.remove ? Words{"--rm"} : Words{}, given.options, given.image_and_command}));
}

}  // namespace torchprof

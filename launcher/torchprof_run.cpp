// torchprof-run: runs a program with the library preloaded, and makes the report however the program ends.
#include <sys/stat.h>

#include "collector/base/environment.h"
#include "collector/base/host.h"
#include "collector/config/destination.h"
#include "collector/config/earlier_run.h"
#include "collector/config/run.h"
#include "launcher/cli/installation.h"
#include "launcher/cli/messages.h"
#include "launcher/supervise/arguments.h"
#include "launcher/supervise/finish_run.h"
#include "launcher/supervise/supervisor.h"

namespace {

using namespace torchprof;

int launch(int argc, char** argv) {
  const Arguments arguments = parse_arguments({argv + 1, argv + argc});
  if (!arguments.message.empty()) return fputs(arguments.message.c_str(), stdout) < 0 ? 1 : 0;
  for (const auto& [name, value] : arguments.settings)
    set_variable(std::string(kSettingPrefix) + name, value);
  const Settings settings = with_environment(default_settings());
  if (!settings.enable) exec_or_exit(arguments.command);

  Run run = start_run(settings, arguments.command);
  run.top_is_launcher = true;
  // Inside a Flyte task that is already profiled, record into the task's run, so that its tab shows this too.
  const std::optional<Destination> outer = parse_destination(variable(kDestinationVariable));
  const std::optional<Run> task = outer && !outer->sdk.empty() ? inherited_run(settings) : std::nullopt;
  if (task) {
    run.folder = task->folder;
    run.started = task->started;
    run.may_reuse_name = task->may_reuse_name;
  }
  const Installation installation = find_installation();
  // The folder is checked here, so that a problem prints one warning rather than one for each process.
  std::string problem = installation.problem;
  if (const int error = problem.empty() ? folder_write_error(recording_folder(run.folder)) : 0) {
    problem = "cannot record in " + run.folder + ": " + error_text(error);
  }
  if (!problem.empty()) {
    complain(problem + ". The program runs unprofiled.");
    set_variable("TORCHPROF_ENABLE", "0");
    exec_or_exit(arguments.command);
  }
  set_variable("LD_PRELOAD", with_library(variable("LD_PRELOAD"), installation.library));
  set_earlier_run_aside(run);
  run.may_reuse_name = false;
  hand_down_run(run, settings, arguments.command);
  const std::optional<Destination> destination =
      find_destination(settings, run, arguments.command, Viewpoint::kLauncher);
  set_variable(kDestinationVariable, destination ? describe_destination(*destination) : "");

  const ReportCommand report{installation.renderer, run.folder, destination.has_value()};
  const ProgramExit program_exit = [&] {
    BackgroundReports reports(report);
    return supervise(arguments.command, &reports);
  }();
  if (program_exit.started) status_of([&] { finish_run(report, program_exit, arguments.command); });
  exit_like_program(program_exit);
}

}  // namespace

int main(int argc, char** argv) {
  return status_of([&] { return launch(argc, argv); });
}

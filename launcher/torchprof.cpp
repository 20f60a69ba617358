// torchprof: reports on runs, inspects them, and steers running ones.
#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "collector/base/environment.h"
#include "collector/config/renderer_protocol.h"
#include "launcher/cli/messages.h"
#include "launcher/commands/diff.h"
#include "launcher/commands/doctor.h"
#include "launcher/commands/env.h"
#include "launcher/commands/serve.h"
#include "launcher/commands/start_stop.h"
#include "launcher/commands/status.h"
#include "launcher/containers/command.h"
#include "launcher/inspect/inspect.h"
#include "launcher/commands/report.h"

namespace {

using namespace torchprof;

// The library starts us with every signal blocked. A closed pipe or a size limit is an error to report.
void reset_signals() {
  sigset_t none;
  sigemptyset(&none);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

void add_report(CLI::App& app, ReportOptions& options) {
  CLI::App* command = app.add_subcommand("report", "Write the trace, summary.json and report.html");
  command->add_option("PATH", options.paths,
                      "A run's folder, of a finished, dead or running job (default: the latest); or "
                      "torch.profiler's traces, as files or folders");
  command
      ->add_option("-o,--output", options.output,
                   "Where to write (default: the run's folder; for traces, a new one in TORCHPROF_DIR)")
      ->type_name("DIR");
  command
      ->add_option("--attempt", options.attempt, "Of a job that was restarted, from 1 (default: the latest)")
      ->type_name("N");
  command->add_flag("--job-ended", options.job_ended)->group("");
  command->add_option("--leaving", options.leaving)->group("");
  command->add_option("--publish", options.destination)->group("");
  command->add_flag("--background", options.background)->group("");
  command->callback([&options] { report(options); });
}

void add_diff(CLI::App& app, DiffOptions& options) {
  CLI::App* command = app.add_subcommand("diff", "Show what changed per step between two runs or traces");
  command->add_option("A", options.before, "The run or traces to compare with")->required();
  command->add_option("B", options.after, "The run or traces to judge")->required();
  command->add_option("--format", options.format, "text or html (default: by the name of the output)")
      ->type_name("FORMAT");
  command->add_option("-o,--output", options.output, "Where to write (default: standard output)")
      ->type_name("FILE");
  command
      ->add_option("--fail-over", options.fail_over,
                   "Exit with 3 if B's steps are surely slower by more than this, such as 5%")
      ->type_name("PERCENT");
  command->callback([&options] { diff(options); });
}

// An empty value, as from a script's unset variable, must not pass for no filter.
void add_value(CLI::App* command, const char* flag, const char* type, std::string& value, const char* help) {
  command->add_option(flag, value, help)->type_name(type)->check([](const std::string& given) {
    return std::string(given.empty() ? "the value is empty" : "");
  });
}

void add_inspector(CLI::App& app, InspectOptions& options, int& exit_status) {
  const auto add = [&](const char* name, const char* purpose, Question question) {
    CLI::App* command = app.add_subcommand(name, purpose);
    command->callback([question, &options, &exit_status] { exit_status = inspect(question, options); });
    return command;
  };
  CLI::App* list = add("list", "List the ranks, steps and ranges", Question::kList);
  CLI::App* top = add("top", "Total the time by kernel, operator, shape, line or module", Question::kTop);
  CLI::App* events = add("events", "List events in time order, with ids", Question::kEvents);
  CLI::App* why = add("why", "Trace a kernel or operator back to the code that ran it", Question::kWhy);
  add_value(top, "--by", "WHAT", options.by,
            "kernel, op, shape, line, module or transfer (default: kernel if there are any, else op)");
  add_value(top, "--sort", "COLUMN", options.sort,
            "total, self, device, count, mean or name (default: self for op and shape, else total)");
  add_value(events, "--kind", "KIND", options.kind,
            "gpu, op, call or all (default: gpu if there is GPU work, else op)");
  add_value(events, "--name", "NAME", options.name,
            "Only events whose name has this in it; * matches anything");
  why->add_option("ID|NAME", options.name, "An id from `torchprof events`, or a name or part of one")
      ->required();
  for (CLI::App* command : {list, top, events, why}) {
    command->add_option("PATH", options.paths,
                        "A run's folder (default: the latest), or torch.profiler's traces");
    add_value(command, "--step", "STEPS", options.steps, "Only these steps, such as 7 or 3,10-12");
    add_value(command, "--window", "RANGE", options.window,
              "Only what ran or was launched inside this range; * matches anything");
    add_value(command, "--rank", "RANKS", options.ranks, "Only these ranks, such as 0 or 0,8-15");
    add_value(command, "-n,--limit", "N", options.limit,
              "At most this many rows; 0 for all (default: a screenful on a terminal, else all)");
    add_value(command, "--format", "FORMAT", options.format,
              "table, csv or json (default: by the name of the output, else table)");
    add_value(command, "-o,--output", "FILE", options.output, "Where to write (default: standard output)");
    if (command == list) continue;
    command->add_flag("--short-names", options.short_names,
                      "Name kernels without namespaces and template arguments");
  }
}

CLI::App* add_command_on_run(CLI::App& app, const std::string& name, const std::string& purpose,
                             std::string& path) {
  CLI::App* command = app.add_subcommand(name, purpose);
  command->add_option("PATH", path, "The run's folder (default: the latest)");
  return command;
}

void add_start_stop(CLI::App& app, bool record, StartStopOptions& options) {
  const std::string purpose =
      record ? "Have a running job record in full" : "Have a running job end its window";
  CLI::App* command = add_command_on_run(app, record ? "start" : "stop", purpose, options.path);
  CLI::Option* steps =
      command->add_option("--steps", options.steps, "For the next N whole steps")->type_name("N");
  command->add_option("--seconds", options.seconds, "For this long")->type_name("S")->excludes(steps);
  command->callback([record, &options] { start_or_stop(record, options); });
}

void add_serve(CLI::App& app, ServeOptions& options) {
  CLI::App* command = app.add_subcommand("serve", "Show a run on loopback, refreshed while its job goes on");
  command->add_option("PATH", options.paths,
                      "A run's folder (default: the latest), or torch.profiler's traces");
  command
      ->add_option("--port", options.port, "0 for any free one (default: 8790, or another if that is taken)")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("N");
  command->callback([&options] { serve(options); });
}

void add_env(CLI::App& app, EnvOptions& options) {
  CLI::App* command = app.add_subcommand("env", "Print the variables that profile a job with no launcher");
  add_value(command, "--format", "FORMAT", options.format,
            "shell, dockerfile, kubernetes or flyte (default: shell)");
  add_value(command, "--prefix", "DIR", options.prefix,
            "Where torchprof is installed for the job, such as /opt/venv (default: as here)");
  for (const Setting& setting : setting_table()) {
    const bool boolean = setting.argument.empty();
    const auto take = [&options, name = std::string(setting.name)](const std::string& value) {
      options.settings[name] = value;
    };
    std::string flag = "--" + lower_case(setting.name);
    std::ranges::replace(flag, '_', '-');
    CLI::Option* option = command->add_option_function<std::string>(flag, take, std::string(setting.meaning));
    option->group("Settings")->option_text(boolean ? "[on|off]" : std::string(setting.argument));
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    if (boolean) option->expected(0, 1)->default_str("on");
  }
  command->callback([&options] { print_env(options); });
}

void add_doctor(CLI::App& app, std::string& python, int& exit_status) {
  CLI::App* command = app.add_subcommand("doctor", "Profile a small program, and say what works here");
  add_value(command, "PYTHON,--python", "PATH", python,
            "Your job's Python (default: the first that has PyTorch)");
  command->callback([&python, &exit_status] { exit_status = doctor(python); });
}

int run(int argc, char** argv) {
  if (const std::string name = argc > 1 ? argv[1] : ""; name == "docker" || name == "podman")
    return container_command(name, {argv + 2, argv + argc}), 0;
  CLI::App app("Reports on PyTorch jobs that were profiled with torchprof-run or libtorchprof.so.",
               "torchprof");
  app.set_version_flag("--version", "torchprof " TORCHPROF_VERSION);
  app.require_subcommand(1);
  ReportOptions report_options;
  add_report(app, report_options);
  InspectOptions inspect_options;
  int exit_status = 0;
  add_inspector(app, inspect_options, exit_status);
  DiffOptions diff_options;
  add_diff(app, diff_options);
  StartStopOptions start_stop_options;
  add_start_stop(app, true, start_stop_options);
  add_start_stop(app, false, start_stop_options);
  std::string path;
  add_command_on_run(app, "status", "Show where each rank and thread of a job is", path)->callback([&path] {
    status(path);
  });
  ServeOptions serve_options;
  add_serve(app, serve_options);
  EnvOptions env_options;
  add_env(app, env_options);
  std::string python;
  add_doctor(app, python, exit_status);
  app.add_subcommand("docker", "Profile a container (run), or fetch from one (report)");
  app.add_subcommand("podman", "The same, with podman");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const std::vector<std::string> extra = app.remaining();
    throw UsageError(
        (extra.empty() ? error.what() : "there is no command or option '" + extra.front() + "'") +
        std::string("; see torchprof --help"));
  }
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) {
  reset_signals();
  const bool job_is_waiting = !variable(kDoneVariable).empty();
  if (job_is_waiting) fcntl(kDoneDescriptor, F_SETFD, FD_CLOEXEC);
  const int status = status_of([&] { return run(argc, argv); });
  if (job_is_waiting) std::ignore = write(kDoneDescriptor, "!", 1);
  return status;
}

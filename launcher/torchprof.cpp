// torchprof: reports on runs, inspects them, and starts or stops the recording of a running job. Every
// command's options are declared here, because each file that includes CLI11 is slow to compile.
#include <fcntl.h>

#include <CLI/CLI.hpp>
#include <csignal>

#include "collector/base/environment.h"
#include "collector/config/renderer_protocol.h"
#include "launcher/cli/messages.h"
#include "launcher/cli/settings_help.h"
#include "launcher/commands/commands.h"
#include "launcher/inspect/inspect.h"

namespace {

using namespace torchprof;
using inspector::InspectCommand, inspector::InspectOptions;

// The library starts this program with every signal blocked. SIGPIPE and SIGXFSZ are ignored, so that a
// closed pipe or a file size limit becomes an error that can be reported.
void reset_signals() {
  sigset_t none;
  sigemptyset(&none);
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigprocmask(SIG_SETMASK, &none, nullptr);
}

std::string examples_text(const Words& examples) {
  std::string text = "Examples:";
  for (const std::string& example : examples) text += "\n  torchprof " + example;
  return text;
}

CLI::App* add_command(CLI::App& parent, const std::string& name, const std::string& purpose,
                      const Words& examples) {
  return parent.add_subcommand(name, purpose)->footer(examples_text(examples));
}

void add_report(CLI::App& app, ReportOptions& options) {
  CLI::App* command =
      add_command(app, "report", "Write the trace, summary.json and report.html",
                  {"report", "report trace.json.gz -o analysis", "report node0/RUN node1/RUN -o merged"});
  command->add_option("PATH", options.paths,
                      "The run folder of a running, finished or crashed job (default: the latest); or "
                      "torch.profiler's traces, as files or folders");
  command
      ->add_option("-o,--output", options.output,
                   "Where to write (default: the run's folder; for traces, a new one in TORCHPROF_DIR)")
      ->type_name("DIR");
  command
      ->add_option("--attempt", options.attempt,
                   "Which attempt of a restarted job, from 1 (default: the latest)")
      ->type_name("N");
  command
      ->add_option(
          "--part", options.part,
          "Only reduce part I of the ranks, from 0, so that N commands can share the work of a wide job")
      ->type_name("I/N");
  command->add_flag("--job-ended", options.job_ended)->group("");
  command->add_option("--leaving", options.exiting_pid)->group("");
  command->add_option("--publish", options.destination)->group("");
  command->add_option("--task", options.task)->group("");
  command->add_flag("--background", options.background)->group("");
  command->callback([&options] { report(options); });
}

void add_diff(CLI::App& app, DiffOptions& options) {
  CLI::App* command = add_command(app, "diff", "Show what changed per step between two runs or traces",
                                  {"diff before/ after/ -o diff.html", "diff before/ after/ --fail-over 5%"});
  command->add_option("A", options.before, "The baseline run or traces")->required();
  command->add_option("B", options.after, "The run or traces to compare with the baseline")->required();
  command->add_option("--format", options.format, "text or html (default: from the output's extension)")
      ->type_name("FORMAT");
  command->add_option("-o,--output", options.output, "Where to write (default: standard output)")
      ->type_name("FILE");
  command
      ->add_option("--fail-over", options.fail_over,
                   "Exit with 3 if B's mean step is slower by more than this, such as 5%")
      ->type_name("PERCENT");
  command->callback([&options] { diff(options); });
}

// Adds an option that refuses an empty value, so that a script's unset variable is not taken for the default.
CLI::Option* add_value(CLI::App* command, const char* flag, const char* type, std::string& value,
                       const char* help) {
  return command->add_option(flag, value, help)->type_name(type)->check([](const std::string& given) {
    return std::string(given.empty() ? "the value is empty" : "");
  });
}

void add_inspector(CLI::App& app, InspectOptions& options, int& exit_status) {
  const auto add = [&](const char* name, const char* purpose, InspectCommand which, const Words& examples) {
    CLI::App* command = add_command(app, name, purpose, examples);
    command->callback([which, &options, &exit_status] { exit_status = inspector::inspect(which, options); });
    return command;
  };
  CLI::App* list = add("list", "List the ranks, steps and ranges", InspectCommand::kList,
                       {"list", "list traces/ --format json", "list --table kernels -o kernels.csv"});
  CLI::App* top =
      add("top", "Total the time by kernel, operator, shape, line or module", InspectCommand::kTop,
          {"top --step 7 --short-names", "top --by line --window forward -o lines.csv"});
  CLI::App* events = add("events", "List events in time order, with ids", InspectCommand::kEvents,
                         {"events --step 7 --name gemm"});
  CLI::App* why = add("why", "Trace a kernel or operator back to the code that ran it", InspectCommand::kWhy,
                      {"why k1204", "why aten::item traces/ --rank 3"});
  CLI::App* what_if =
      add("what-if", "Predict a step's time after some fixes or changes", InspectCommand::kWhatIf,
          {"what-if --fix full-precision --fix unfused-attention",
           "what-if traces/ --scale kernel:gemm=0.5 --format json"});

  what_if
      ->add_option("--fix", options.fixes,
                   "Apply the fix of the finding with this id, whether or not it was reported")
      ->type_name("ID")
      ->allow_extra_args(false);
  what_if
      ->add_option("--scale", options.scalings,
                   "Multiply the time of kernel:PATTERN, op:PATTERN, line:FILE:N, host, gpu or "
                   "communication; 0.5 is twice as fast")
      ->type_name("WHAT=FACTOR")
      ->allow_extra_args(false);
  CLI::App* sql =
      add("sql", "Answer an SQL query about steps, operators, kernels, samples and findings",
          InspectCommand::kSql,
          {"sql 'SELECT op, sum(dur_us) FROM kernels GROUP BY op'", "sql 'SELECT sql FROM sqlite_master'"});
  sql->add_option("QUERY", options.name, "One SELECT statement, in SQLite's dialect")->required();
  CLI::App* export_run = add("export", "Write the tables of `torchprof sql` to SQLite or CSV files",
                             InspectCommand::kExport, {"export -o run.sqlite", "export traces/ -o tables/"});
  add_value(export_run, "-o,--output", "FILE.sqlite|FOLDER", options.target,
            "An SQLite file, or a folder for TABLE/rank=N/*.csv.gz")
      ->required();
  add_value(what_if, "--rank", "RANKS", options.ranks, "Change only these ranks, such as 0 or 0,8-15");
  add_value(list, "--table", "NAME", options.table,
            "Print one of summary.json's tables instead, such as steps, kernels or findings");
  add_value(
      top, "--by", "WHAT", options.by,
      "kernel, op, shape, line, module, transfer or host-line (default: kernel if there are any, else op)");
  add_value(top, "--sort", "COLUMN", options.sort,
            "total, self, device, count, mean or name (default: self for op and shape, else total)");
  add_value(events, "--kind", "KIND", options.kind,
            "gpu, op, call or all (default: gpu if there is GPU work, else op)");
  add_value(events, "--name", "NAME", options.name,
            "Only events whose name has this in it; * matches anything");
  why->add_option("ID|NAME", options.name, "An id from `torchprof events`, or a name or part of one")
      ->required();
  for (CLI::App* command : {list, top, events, why, what_if, sql, export_run}) {
    command->add_option("PATH", options.paths,
                        "A run's folder (default: the latest), or torch.profiler's traces");
    if (command != what_if)
      add_value(command, "--rank", "RANKS", options.ranks, "Only these ranks, such as 0 or 0,8-15");
    if (command == export_run) continue;
    add_value(command, "--format", "FORMAT", options.format,
              "table, csv or json (default: by the name of the output, else table)");
    add_value(command, "-o,--output", "FILE", options.output, "Where to write (default: standard output)");
    if (command == what_if) continue;
    add_value(command, "-n,--limit", "N", options.limit,
              "At most this many rows; 0 for all (default: a screenful on a terminal, else all)");
    if (command == sql) continue;
    add_value(command, "--step", "STEPS", options.steps, "Only these steps, such as 7 or 3,10-12");
    add_value(command, "--window", "RANGE", options.window,
              "Only what ran or was launched inside this range; * matches anything");
    if (command == list) continue;
    command->add_flag("--short-names", options.short_names,
                      "Name kernels without namespaces and template arguments");
  }
}

CLI::App* add_command_on_run(CLI::App& app, const std::string& name, const std::string& purpose,
                             const Words& examples, std::string& path) {
  CLI::App* command = add_command(app, name, purpose, examples);
  command->add_option("PATH", path, "The run's folder (default: the latest)");
  return command;
}

void add_start_stop(CLI::App& app, bool record, StartStopOptions& options) {
  CLI::App* command = record
                          ? add_command_on_run(app, "start", "Make a running job start recording every event",
                                               {"start", "start --steps 5"}, options.path)
                          : add_command_on_run(app, "stop", "Make a running job stop recording events",
                                               {"stop", "stop --seconds 60"}, options.path);
  CLI::Option* steps =
      command->add_option("--steps", options.steps, "For the next N whole steps")->type_name("N");
  command->add_option("--seconds", options.seconds, "For this many seconds")->type_name("S")->excludes(steps);
  command->callback([record, &options] { start_or_stop(record, options); });
}

void add_serve(CLI::App& app, ServeOptions& options) {
  CLI::App* command =
      add_command(app, "serve", "Serve a report on localhost, and update it while the job runs",
                  {"serve", "serve torchprof-out/RUN --port 9000"});
  command->add_option("PATH", options.paths,
                      "A run's folder (default: the latest), or torch.profiler's traces");
  command
      ->add_option("--port", options.port,
                   "The port, or 0 for any free port (default: 8790, or another if that is taken)")
      ->check(CLI::Range(0, 65535).description(""))
      ->type_name("N");
  command->callback([&options] { serve(options); });
}

void add_env(CLI::App& app, EnvOptions& options) {
  CLI::App* command = add_command(app, "env", "Print the variables that profile a job without torchprof-run",
                                  {"env --schedule last=20", "env --format dockerfile --prefix /opt/venv"});
  add_value(command, "--format", "FORMAT", options.format,
            "shell, dockerfile, kubernetes or flyte (default: shell)");
  add_value(command, "--prefix", "DIR", options.prefix,
            "Where torchprof is installed for the job, such as /opt/venv (default: this installation)");
  for (const Setting& setting : setting_table()) {
    const auto take = [&options, name = std::string(setting.name)](const std::string& value) {
      options.settings[name] = value;
    };
    CLI::Option* option =
        command->add_option_function<std::string>(flag_of(setting), take, std::string(setting.meaning));
    option->group("Settings")->option_text(std::string(setting.argument));
    option->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    if (setting.value_is_optional()) option->expected(0, 1)->default_str("on");
  }
  command->footer(value_syntax_help() + command->get_footer());
  command->callback([&options] { print_env(options); });
}

void add_doctor(CLI::App& app, std::string& python, int& exit_status) {
  CLI::App* command = add_command(app, "doctor", "Profile a small program, and say what works here",
                                  {"doctor", "doctor /opt/venv/bin/python"});
  add_value(command, "PYTHON,--python", "PATH", python,
            "Your job's Python (default: the first that has PyTorch)");
  command->callback([&python, &exit_status] { exit_status = doctor(python); });
}

void add_kernel(CLI::App& app, std::string& python) {
  CLI::App* command = add_command(app, "kernel", "Add a Jupyter kernel that is profiled",
                                  {"kernel", "kernel /opt/venv/bin/python"});
  add_value(command, "PYTHON", "PATH", python, "The kernel's Python (default: python3)");
  command->callback([&python] { add_jupyter_kernel(python.empty() ? "python3" : python); });
}

// `engine` is docker or podman. CLI11 only prints the help of `run`, whose options are the engine's.
void add_container_commands(CLI::App& app, const std::string& engine, DockerReportOptions& options) {
  const std::string run_example = engine + " run --rm IMAGE python train.py";
  const std::string report_example = engine + " report trainer";
  CLI::App* parent =
      add_command(app, engine, "Profile a " + engine + " container, or report on one that has run",
                  {run_example, report_example});
  add_command(*parent, "run",
              "Profile a container, with no change to its image. Takes the arguments of `" + engine +
                  " run`.\nTORCHPROF_ variables are passed in. The report is made on this host, however the "
                  "container ends.",
              {run_example});
  CLI::App* command = add_command(
      *parent, "report",
      "Fetch a run, or torch.profiler's traces, from a running or stopped container, and report on it",
      {report_example, report_example + " /logs/tb -o analysis"});
  add_value(command, "CONTAINER", "TEXT", options.container, "The container's name or id")->required();
  command->add_option("PATH", options.path, "A path inside the container (default: its latest run)");
  command
      ->add_option("-o,--output", options.output, "Where to write (default: a new folder in TORCHPROF_DIR)")
      ->type_name("DIR")
      ->take_last();
  command->callback([engine, &options] { report_on_container(choose_engine(engine), options); });
  parent->require_subcommand(1);
}

int run(int argc, char** argv) {
  const Words words(argv + std::min(argc, 1), argv + argc);
  // To docker and podman, -h followed by a value sets the host name, so only a lone -h asks for help.
  if (words.size() >= 2 && (words[0] == "docker" || words[0] == "podman") && words[1] == "run") {
    const Words rest(words.begin() + 2, words.end());
    const RunOptions options = rest == Words{"-h"} ? RunOptions{.help = true} : parse_run_options(rest);
    if (!options.help) run_in_container(choose_engine(words[0]), options);
  }
  CLI::App app("Reports on PyTorch jobs that were profiled with torchprof-run or libtorchprof.so.",
               "torchprof");
  app.set_version_flag("--version", "torchprof " TORCHPROF_VERSION);
  app.require_subcommand(1);
  app.footer(
      "To record a run, use torchprof-run. `torchprof-run --help` explains settings and schedules.\n\n" +
      examples_text({"report", "top --by line", "diff before/ after/", "top --help"}));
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
  add_command_on_run(app, "status", "Show where each rank and thread of a job is",
                     {"status", "status torchprof-out/RUN"}, path)
      ->callback([&path] { status(path); });
  ServeOptions serve_options;
  add_serve(app, serve_options);
  EnvOptions env_options;
  add_env(app, env_options);
  std::string python;
  add_doctor(app, python, exit_status);
  add_kernel(app, python);
  DockerReportOptions docker_options;
  for (const char* engine : {"docker", "podman"}) add_container_commands(app, engine, docker_options);
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const CLI::App* command = &app;
    std::string name = "torchprof";
    while (!command->get_subcommands().empty()) {
      command = command->get_subcommands().front();
      name += " " + command->get_name();
    }
    const Words extra = app.remaining();
    throw UsageError(fmt::format(
        "{}; see {} --help",
        extra.empty() ? error.what() : "there is no command or option '" + extra.front() + "'", name));
  }
  return exit_status;
}

}  // namespace

int main(int argc, char** argv) {
  reset_signals();
  // An exiting process that started us waits for a byte on kDoneDescriptor, which children must not inherit.
  const bool job_is_waiting = !variable(kDoneVariable).empty();
  if (job_is_waiting) fcntl(kDoneDescriptor, F_SETFD, FD_CLOEXEC);
  const int status = status_of([&] { return run(argc, argv); });
  if (job_is_waiting) std::ignore = write(kDoneDescriptor, "!", 1);
  return status;
}

// The options and entry point of each command but the inspector's, which are in launcher/inspect/inspect.h.
// torchprof.cpp fills the options from the command line. A command reports a failure by throwing.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "launcher/containers/run_options.h"

namespace torchprof {

struct ReportOptions {
  std::vector<std::string> paths;
  std::string output;
  std::optional<size_t> attempt;
  std::optional<std::string> part;
  // The remaining flags are hidden from --help. RenderRequest explains the first three.
  bool job_ended = false;
  std::optional<int> exiting_pid;  // the exiting process that asks for the report
  bool background = false;
  std::string destination;  // from describe_destination(), or "inherited" (see kPublishAsInherited)
  std::string task;         // from describe_task()
};

// torchprof report, as run by the user, by the launcher or by the library.
void report(const ReportOptions& options);

struct DiffOptions {
  std::string before;
  std::string after;
  std::string format;  // text or html; if empty, the output file's extension decides
  std::string output;
  std::string fail_over;
};

// torchprof diff: compares two runs or traces, step by step.
// Throws GateFailure, after writing the comparison, if `after` is slower than `fail_over` allows.
void diff(const DiffOptions& options);

struct StartStopOptions {
  std::string path;
  std::optional<int64_t> steps;
  std::optional<double> seconds;
};

// torchprof start and stop: tell a running job's processes on this host to start or stop recording events.
void start_or_stop(bool record, const StartStopOptions& options);

// torchprof status: shows what each rank and thread is doing, to find where a job is stuck.
void status(const std::string& path);

struct ServeOptions {
  std::vector<std::string> paths;
  std::optional<int> port;  // 0 means any free port
};

// torchprof serve: serves a report on localhost, and updates it while the job runs.
// Returns on SIGINT, SIGTERM or SIGHUP.
void serve(const ServeOptions& options);

struct EnvOptions {
  std::string format = "shell";
  std::string prefix;                           // the installation that the job uses; by default this one
  std::map<std::string, std::string> settings;  // from flags, by name without TORCHPROF_
};

// torchprof env: prints the variables that profile a job without torchprof-run, in the chosen file format.
void print_env(const EnvOptions& options);

// torchprof doctor: profiles a small program, and says what works and how to fix what does not.
// If `python` is empty, a Python with PyTorch is searched for. Returns the exit status: 1 if a check failed.
int doctor(const std::string& python);

// torchprof kernel: adds a Jupyter kernel that runs this Python under the profiler, for the current user.
void add_jupyter_kernel(const std::string& python);

// torchprof docker run: profiles a container by adding three mounts, a label and some variables. The entry
// point, command and user are unchanged. A container that cannot be profiled still runs, after a warning.
// Exits with the status of the engine's client. Throws only before the container has been started.
[[noreturn]] void run_in_container(const std::string& engine, const RunOptions& given);

struct DockerReportOptions {
  std::string container;
  std::string path;
  std::string output;
};

// torchprof docker report: copies a run or traces out of a container, and reports on the copy.
void report_on_container(const std::string& engine, const DockerReportOptions& options);

}  // namespace torchprof

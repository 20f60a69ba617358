#include <fmt/format.h>

#include <set>

#include "collector/base/host.h"
#include "collector/reader/process_state.h"
#include "collector/schedule/control.h"
#include "launcher/cli/messages.h"
#include "launcher/commands/commands.h"
#include "launcher/runs/find_run.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

void start_or_stop(bool record, const StartStopOptions& options) {
  if (options.steps && (*options.steps < 1 || *options.steps > 1'000'000'000))
    throw UsageError("--steps takes a number from 1 to a billion");
  if (options.seconds && !(*options.seconds > 0 && *options.seconds <= 1e8))
    throw UsageError("--seconds takes a positive number, up to 1e8");
  const RunFolder run = list_run(find_run(options.path));
  ControlCommand command{.record = record, .step_count = options.steps.value_or(0)};
  std::set<std::string> folders;
  std::set<std::string> other_hosts(run.unseen_hosts.begin(), run.unseen_hosts.end());
  bool has_steps = false;
  for (const RecordingInfo& info : run.recordings) {
    if (field_text(info.header.host) != host_name() && !state_of(info).has_ended())
      other_hosts.insert(field_text(info.header.host));
    if (!info.running()) continue;
    folders.insert(info.path.parent_path());
    command.first_step = std::max(command.first_step, info.header.steps_begun);
    has_steps |= info.header.step_source != StepSource::kNone;
  }
  if (folders.empty()) throw std::runtime_error(run.path.string() + " has no process running on this host");

  std::string extent = record ? "until `torchprof stop`" : "until the next window or `torchprof start`";
  if (options.steps)
    extent =
        fmt::format("for steps {} to {}", command.first_step, command.first_step + command.step_count - 1);
  if (options.seconds) {
    command.until = system_time(CLOCK_MONOTONIC) + Nanos(static_cast<int64_t>(*options.seconds * 1e9));
    extent = fmt::format("for {} s", *options.seconds);
  }
  for (const std::string& folder : folders) {
    const int error = write_command(folder, command);
    if (error == EACCES)
      throw std::runtime_error("only the user who started " + run.path.string() +
                               " can start or stop its recording");
    if (error != 0)
      throw std::runtime_error("cannot start or stop the recording of " + run.path.string() + ": " +
                               error_text(error));
  }
  fmt::print("{} {} {}\n", printable(run.path.filename().string()), record ? "records" : "does not record",
             extent);
  if (options.steps && !has_steps)
    complain("no step has been seen in the job so far; if the job has no steps, use --seconds");
  if (!other_hosts.empty())
    complain(
        fmt::format("the command reached only this host; run it on {} too", fmt::join(other_hosts, ", ")));
}

}  // namespace torchprof

#include "launcher/runs/open_input.h"

#include "launcher/cli/messages.h"
#include "launcher/runs/find_run.h"
#include "report/read/recording/load_run.h"
#include "report/read/trace/load_traces.h"

namespace torchprof {

bool are_traces(const std::vector<std::string>& paths) {
  return !paths.empty() && std::ranges::none_of(paths, means_run);
}

std::string step_marker_from_environment() {
  Settings settings = default_settings();
  apply_environment(environ, settings);  // a command that uses the other settings reports their errors
  return settings.step;
}

Source open_input(const std::vector<std::string>& paths, std::optional<size_t> attempt) {
  if (are_traces(paths)) return open_traces(list_traces(paths), step_marker_from_environment());
  if (paths.empty()) return open_run(list_run(find_run("")), {attempt});
  if (!std::ranges::all_of(paths, means_run)) throw UsageError("give runs or traces, not both");
  std::vector<std::filesystem::path> runs(paths.size());
  std::ranges::transform(paths, runs.begin(), find_run);
  return open_run(list_runs(runs), {attempt});
}

}  // namespace torchprof

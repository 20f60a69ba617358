#include "launcher/commands/open_source.h"

#include "launcher/commands/find_run.h"
#include "launcher/messages.h"
#include "report/read/load_run.h"
#include "report/read/load_traces.h"

namespace torchprof {

Source open_source(const std::vector<std::string>& paths) {
  const auto is_run = [](const std::string& path) { return path.empty() || run_at(path).has_value(); };
  if (!paths.empty() && std::ranges::none_of(paths, is_run)) return open_traces(list_traces(paths));
  if (paths.empty()) return open_run(list_run(find_run("")));
  if (!std::ranges::all_of(paths, is_run)) throw UsageError("give runs or traces, not both");
  std::vector<std::filesystem::path> runs(paths.size());
  std::ranges::transform(paths, runs.begin(), find_run);
  return open_run(list_runs(runs));
}

}  // namespace torchprof

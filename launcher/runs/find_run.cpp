#include "launcher/runs/find_run.h"

#include "launcher/cli/messages.h"
#include "report/read/recording/run_folder.h"

namespace torchprof {

namespace fs = std::filesystem;

std::optional<fs::path> run_at(const fs::path& path) {
  for (const fs::path& candidate : {path, path / "latest"}) {
    if (is_run_folder(candidate)) return fs::canonical(candidate);
  }
  return std::nullopt;
}

fs::path find_run(const std::string& path) {
  const Settings settings = with_environment(default_settings());
  const fs::path named = !path.empty() ? fs::path(path) : fs::path(settings.dir) / settings.run;
  if (const std::optional<fs::path> run = run_at(named)) return *run;
  if (path.empty())
    throw std::runtime_error("there is no run in " + named.string() + "; give the path of a run's folder");
  throw std::runtime_error(
      path + (fs::exists(named) ? " is not a run: it has no recording folder" : " does not exist"));
}

}  // namespace torchprof

#include "collector/base/environment.h"
#include "launcher/cli/installation.h"
#include "launcher/commands/commands.h"
#include "report/io/subprocess.h"

namespace torchprof {

void add_jupyter_kernel(const std::string& python) {
  const Installation installation = find_installation();
  if (!installation.problem.empty()) throw std::runtime_error(installation.problem);
  Subprocess installer(
      python,
      {"-m", "ipykernel", "install", "--user", "--name=torchprof", "--display-name=Python (torchprof)",
       "--env", "LD_PRELOAD", with_library(variable("LD_PRELOAD"), installation.library)},
      {.output = ChildStream::kInherited});
  if (const std::string failure = installer.finish(); !failure.empty())
    throw std::runtime_error("cannot add the kernel, which needs a Python with ipykernel: " + failure);
}

}  // namespace torchprof

#include "launcher/cli/installation.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "collector/base/text.h"

namespace torchprof {

namespace fs = std::filesystem;

namespace {

fs::path executable_folder() {
  std::error_code error;
  fs::path self = fs::canonical("/proc/self/exe", error);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (error) self = fs::canonical(started_as, error);
  return self.parent_path();
}

}  // namespace

fs::path installation_prefix() { return executable_folder().parent_path(); }

Installation find_installation() {
  const fs::path prefix = installation_prefix();
  Installation found{library_in(prefix), executable_folder() / "torchprof"};
  if (access(found.library.c_str(), R_OK) != 0) {
    found.problem = "cannot find " + found.library;
  } else if (!can_preload(found.library)) {
    // LD_PRELOAD cannot hold this path, so the job reaches the folder through a descriptor that we keep open.
    const int folder = open(prefix.c_str(), O_PATH | O_CLOEXEC);
    found.library = library_in("/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(folder));
  }
  return found;
}

std::string with_library(std::string_view preload, const std::string& library) {
  std::string result;
  for (const std::string_view group : split(preload, ':')) {
    for (const std::string_view entry : split(group, ' ')) {
      if (!entry.empty() && base_name(entry) != "libtorchprof.so") result.append(entry).append(":");
    }
  }
  return result + library;
}

int folder_write_error(const std::string& folder) {
  if (access((folder + "/.").c_str(), W_OK | X_OK) == 0) return 0;
  return errno == ENOENT && folder != folder_of(folder) ? folder_write_error(std::string(folder_of(folder)))
                                                        : errno;
}

}  // namespace torchprof

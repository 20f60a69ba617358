#include "launcher/run/installation.h"

#include <fcntl.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <filesystem>

#include "collector/text.h"

namespace torchprof {

namespace fs = std::filesystem;

Installation find_installation() {
  std::error_code error;
  fs::path self = fs::canonical("/proc/self/exe", error);
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* started_as = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (error) self = fs::canonical(started_as, error);
  Installation found{self.parent_path().parent_path() / "lib/libtorchprof.so",
                     self.parent_path() / "torchprof"};
  if (access(found.library.c_str(), R_OK) != 0) {
    found.problem = "cannot find " + found.library;
  } else if (found.library.find_first_of(" :") != std::string::npos) {
    // LD_PRELOAD cannot quote these. The job reaches the folder through a descriptor that we keep open.
    const int folder = open(self.parent_path().parent_path().c_str(), O_PATH | O_CLOEXEC);
    found.library =
        "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(folder) + "/lib/libtorchprof.so";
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

int can_create(const std::string& folder) {
  if (access((folder + "/.").c_str(), W_OK | X_OK) == 0) return 0;
  return errno == ENOENT && folder != folder_of(folder) ? can_create(std::string(folder_of(folder))) : errno;
}

}  // namespace torchprof

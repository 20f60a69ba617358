#include "collector/leader.h"

#include <fcntl.h>
#include <unistd.h>

#include "collector/control.h"
#include "collector/host.h"
#include "collector/mapped_file.h"
#include "collector/text.h"

namespace torchprof {

const FileHeader* find_leader(const std::string& recording_folder, const FileHeader& own) {
  const std::vector<std::string> names = names_in_folder(recording_folder);
  for (const pid_t ancestor : own.ancestors) {
    // After an exec, the last of a process's recordings is the live one.
    const std::string prefix = field_text(own.host) + "_" + std::to_string(ancestor) + ".";
    const auto name = std::find_if(names.rbegin(), names.rend(), [&](const std::string& candidate) {
      return candidate.starts_with(prefix) && candidate.ends_with(kRecordingSuffix);
    });
    if (name == names.rend()) continue;
    const auto* header =
        static_cast<const FileHeader*>(map_start(recording_folder + "/" + *name, sizeof own));
    const bool live = header != nullptr && observe(header->magic) == kMagic &&
                      header->birth == process_status(ancestor).birth;
    if (live && observe(header->following) == 0) return header;
  }
  return nullptr;
}

void remove_spent_helpers(const std::string& recording_folder, const FileHeader& own) {
  for (const std::string& name : names_in_folder(recording_folder)) {
    if (!name.starts_with(field_text(own.host) + "_") || !name.ends_with(kRecordingSuffix)) continue;
    const std::string path = std::string(recording_folder).append("/").append(name);
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    if (file < 0) continue;
    // Dead first: after that its header cannot change.
    FileHeader other{};
    const bool spent = !has_live_writer(file) && read(file, &other, sizeof other) == sizeof other &&
                       other.following != 0 && other.ancestors[0] == own.ancestors[0] &&
                       other.window_begin == Ticks{};
    close(file);
    if (spent) unlink(path.c_str());
  }
}

}  // namespace torchprof

#include "collector/leader.h"

#include "collector/control.h"
#include "collector/host.h"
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

}  // namespace torchprof

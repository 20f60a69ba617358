#include "report/read/run_folder.h"

#include <algorithm>
#include <map>

#include "collector/control.h"
#include "collector/host.h"
#include "collector/spool.h"
#include "report/draft_file.h"

namespace torchprof {

namespace fs = std::filesystem;

bool is_run_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(recording_folder(path), ignored);
}

RunFolder list_run(const fs::path& path) {
  // An original in the spool is newer than its copy.
  std::map<std::string, fs::path> files;
  for (const std::string& folder : {recording_folder(path), read_small_file(spool_link(path))}) {
    for (const std::string& name : names_in_folder(folder)) {
      if (name.ends_with(kRecordingSuffix)) files[name] = fs::path(folder) / name;
    }
  }
  RunFolder run{.path = path};
  for (const auto& [name, file] : files) {
    try {
      if (const auto info = inspect_recording(file)) run.recordings.push_back(*info);
    } catch (const std::runtime_error& error) {
      // A spent helper's may have been removed meanwhile.
      if (fs::exists(file)) run.unreadable.emplace_back(error.what());
    }
  }
  // Forked children share their parent's first anchor, so the time in the file's name decides.
  std::ranges::stable_sort(run.recordings, {},
                           [](const RecordingInfo& info) { return info.path.stem().extension(); });
  return run;
}

void collect_spool(const RunFolder& run) {
  const fs::path home = recording_folder(run.path);
  const fs::path spool = read_small_file(spool_link(run.path));
  for (const RecordingInfo& info : run.recordings) {
    if (info.path.parent_path() != spool) continue;
    const OpenFile original(info.path, O_RDONLY);
    DraftFile copy(home / info.path.filename());
    std::string block(16 * kChunkBytes, '\0');
    for (size_t offset = 0, got = 0; (got = original.read_at(offset, block.data(), block.size())) > 0;
         offset += got) {
      copy.append(std::string_view(block).substr(0, got));
    }
    copy.publish();
    if (!info.running()) fs::remove(info.path);
  }
  if (spool.empty() || std::ranges::any_of(run.recordings, &RecordingInfo::running)) return;
  unlink(control_path(spool).c_str());
  rmdir(spool.c_str());
}

}  // namespace torchprof

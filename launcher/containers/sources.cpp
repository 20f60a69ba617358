#include "launcher/containers/sources.h"

#include <set>

#include "launcher/containers/fetch.h"
#include "report/read/copied_files.h"
#include "report/read/symbols.h"
#include "report/users_code.h"

namespace torchprof {
namespace {

// Each costs a call of the engine.
constexpr size_t kMostFiles = 100;
constexpr uint64_t kMostSourceBytes = 4 << 20;
constexpr uint64_t kMostProgramBytes = 1 << 30;

struct NamedFiles {
  std::map<std::string, size_t> sources;               // with the number of frames in each
  std::map<std::string, std::set<uint64_t>> programs;  // with their addresses
};

void add_files(const Recording& recording, NamedFiles& files) {
  for (const auto& [id, frame] : recording.frames) {
    const auto name = recording.names.find(frame.file);
    if (name == recording.names.end()) continue;
    const std::string& file = name->second.text;
    if ((frame.head.flags & kNativeFrame) != 0) {
      files.programs[file].insert(frame.address);
    } else if (is_users_file(file, recording.library_folders)) {
      ++files.sources[file];
    }
  }
}

}  // namespace

void fetch_sources(const Container& container, const RunFolder& run) {
  NamedFiles files;
  Nanos began = Nanos::max();
  for (const RecordingInfo& info : run.recordings) {
    began = std::min(began, info.header.first_anchor.unix_time);
    add_files(read_outline(info), files);
  }
  const std::filesystem::path copies = copies_folder(run.path);
  size_t asked = 0;
  const auto fetch = [&](const std::string& file, uint64_t most_bytes) {
    if (!file.starts_with('/') || ++asked > kMostFiles) return;
    std::filesystem::remove(copy_of(copies, file));
    visit_file(container, file, [&](const Member& member, Archive& archive) {
      if (member.size <= most_bytes && member.modified + std::chrono::seconds(1) <= began)
        save(archive, copy_of(copies, file));
    });
  };

  for (const auto& [program, addresses] : files.programs) {
    fetch(program, kMostProgramBytes);
    std::vector<std::string> notices;  // the renderer gives them
    for (const auto& [address, frames] :
         look_up_symbols(copy_of(copies, program), addresses, Nanos::max(), notices)) {
      for (const Frame& frame : frames) {
        if (frame.users && frame.line > 0) ++files.sources[frame.file];
      }
    }
  }
  std::multimap<size_t, std::string, std::greater<>> by_use;
  for (const auto& [file, frames] : files.sources) by_use.emplace(frames, file);
  for (const auto& [frames, file] : by_use) fetch(file, kMostSourceBytes);
}

}  // namespace torchprof

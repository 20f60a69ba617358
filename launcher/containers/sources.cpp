#include "launcher/containers/sources.h"

#include <sys/stat.h>

#include <set>

#include "collector/recording/markers.h"
#include "launcher/containers/fetch.h"
#include "report/model/users_code.h"
#include "report/symbolize/copied_files.h"
#include "report/symbolize/symbols.h"

namespace torchprof {
namespace {

// Each file costs one run of the engine's client.
constexpr size_t kMaxFiles = 100;
constexpr uint64_t kMaxSourceBytes = 4 << 20;
constexpr uint64_t kMaxProgramBytes = 1 << 30;

struct ReferencedFiles {
  std::map<std::string, size_t> sources;               // the number of stack frames in each source file
  std::map<std::string, std::set<uint64_t>> programs;  // the return addresses in each native binary
};

// The samples of an import pass through hundreds of installed files, which the report does not quote.
bool is_importing(const Recording& recording, const FrameRecord* frame) {
  for (size_t depth = 0; frame != nullptr && depth < recording.frames.size(); ++depth) {
    const auto file = recording.names.find(frame->file);
    if (file != recording.names.end() && is_import_frame(file->second.text)) return true;
    const auto caller = recording.frames.find(frame->caller);
    frame = caller != recording.frames.end() ? &caller->second : nullptr;
  }
  return false;
}

void add_files(const Recording& recording, ReferencedFiles& files) {
  for (const auto& [id, frame] : recording.frames) {
    const auto name = recording.names.find(frame.file);
    if (name == recording.names.end()) continue;
    const std::string& file = name->second.text;
    if ((frame.head.flags & kNativeFrame) != 0) {
      files.programs[file].insert(frame.address);
    } else if (is_users_file(file, recording.library_folders) &&
               (package_of(file, true).empty() || !is_importing(recording, &frame))) {
      ++files.sources[file];
    }
  }
}

// Podman cannot copy a bind-mounted file from a stopped container, so the mount's source is copied instead.
void copy_from_mount(const std::string& source, const std::filesystem::path& copy, uint64_t max_bytes,
                     Nanos began) {
  struct stat status {};
  if (stat(source.c_str(), &status) != 0 || static_cast<uint64_t>(status.st_size) > max_bytes) return;
  std::error_code ignored;  // copy_file fails for anything but a regular file
  if (std::chrono::seconds(status.st_ctim.tv_sec) + Nanos(status.st_ctim.tv_nsec) <= began)
    std::filesystem::copy_file(source, copy, ignored);
}

}  // namespace

void fetch_sources(const Container& container, const RunFolder& run) {
  ReferencedFiles files;
  Nanos began = Nanos::max();
  bool local = true;
  for (const RecordingInfo& info : run.all_files()) {
    began = std::min(began, info.header.first_anchor.unix_time);
    local &= field_text(info.header.boot_id) == boot_id();
    add_files(read_outline(info), files);
  }
  const std::filesystem::path copies = copies_folder(run.path);
  size_t requests = 0;
  const auto fetch = [&](const std::string& file, uint64_t max_bytes) {
    if (!file.starts_with('/') || ++requests > kMaxFiles) return;
    std::filesystem::remove(copy_of(copies, file));
    bool found = false;
    visit_file(container, file, [&](const ArchiveMember& member, Archive& archive) {
      found = true;
      if (member.size <= max_bytes && member.modified + std::chrono::seconds(1) <= began)
        save(archive, copy_of(copies, file));
    });
    if (!found && local && container.mounts.contains(file))
      copy_from_mount(container.mounts.at(file), copy_of(copies, file), max_bytes, began);
  };

  for (const auto& [program, addresses] : files.programs) {
    fetch(program, kMaxProgramBytes);
    std::vector<std::string> notices;  // discarded, because rendering produces the same notices
    for (const auto& [address, frames] :
         look_up_symbols(copy_of(copies, program), addresses, Nanos::max(), notices)) {
      for (const Frame& frame : frames) {
        if (frame.users && frame.line > 0) ++files.sources[frame.file];
      }
    }
  }
  // The user's own files come first.
  std::multimap<std::pair<bool, size_t>, std::string, std::greater<>> by_use;
  for (const auto& [file, frames] : files.sources)
    by_use.emplace(std::pair(package_of(file, true).empty(), frames), file);
  for (const auto& [frames, file] : by_use) fetch(file, kMaxSourceBytes);
}

}  // namespace torchprof

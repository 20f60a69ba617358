// Copies files out of a running or stopped container. Only regular files are copied. They are owned by the
// caller, and are written only to paths that the caller chooses.
#pragma once

#include <filesystem>
#include <optional>

#include "collector/config/spool.h"
#include "launcher/cli/scratch_folder.h"
#include "launcher/containers/archive.h"

namespace torchprof {

// A hidden folder in `parent`, for downloads that are then moved into place. A failure leaves nothing behind.
class StagingFolder {
 public:
  explicit StagingFolder(const std::filesystem::path& parent);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  [[nodiscard]] std::filesystem::path new_folder(const std::string& name) const;

 private:
  std::filesystem::path created_parent_;  // empty if the parent already existed
  std::optional<ScratchFolder> folder_;
};

using Visitor = std::function<void(const ArchiveMember&, Archive&)>;

// If `path` is a file, visits it with an empty name. If `path` is a folder, visits the files below it, with
// relative names. No link but `path` itself is followed. Returns why the copy failed, or an empty string.
std::string visit_files(const Container& container, const std::string& path, const Visitor& visit);
// Visits `path` only if it is a file, and ignores failures.
void visit_file(const Container& container, const std::string& path, const Visitor& visit);
// Writes the archive's current member to `target` atomically.
void save(Archive& archive, const std::filesystem::path& target);

// Copies the recordings in a container's `folder`, and in the spools that it links to, to `into`. Returns why
// the folder cannot be read, or an empty string. Throws std::runtime_error if the copy fails part-way.
std::string fetch_recordings(const Container& container, const std::string& folder,
                             const std::filesystem::path& into);

}  // namespace torchprof

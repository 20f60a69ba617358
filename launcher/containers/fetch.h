// Copies files out of a running or stopped container. Only regular files arrive, as the caller's own, and
// only where the caller says.
#pragma once

#include <filesystem>
#include <optional>

#include "collector/config/spool.h"
#include "launcher/cli/scratch_folder.h"
#include "launcher/containers/archive.h"

namespace torchprof {

// A hidden folder in `home`, for downloads that are then moved into place. A failure leaves nothing behind.
class StagingFolder {
 public:
  explicit StagingFolder(const std::filesystem::path& home);
  StagingFolder(const StagingFolder&) = delete;
  StagingFolder& operator=(const StagingFolder&) = delete;
  ~StagingFolder();

  [[nodiscard]] std::filesystem::path new_folder(const std::string& name) const;

 private:
  std::filesystem::path made_home_;  // empty if it was there
  std::optional<ScratchFolder> folder_;
};

using Visitor = std::function<void(const ArchiveMember&, Archive&)>;

// Visits the file that `path` is, with an empty name; or those below it, named from there. Only `path` itself
// may be a link. Returns why it failed, or nothing.
std::string visit_files(const Container& container, const std::string& path, const Visitor& visit);
// The same, but for a file only: a folder is not read.
void visit_file(const Container& container, const std::string& path, const Visitor& visit);
// The current member, whole or not at all.
void save(Archive& archive, const std::filesystem::path& target);

// Copies the recordings in a container's `folder` to `into`, with those in the spools that it links to.
// Returns why the folder cannot be read, or nothing. Throws std::runtime_error if only a part of it can.
std::string fetch_recordings(const Container& container, const std::string& folder,
                             const std::filesystem::path& into);

}  // namespace torchprof

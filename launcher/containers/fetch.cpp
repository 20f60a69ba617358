#include "launcher/containers/fetch.h"

#include <fmt/format.h>

#include <climits>
#include <set>

#include "collector/base/text.h"
#include "collector/recording/format.h"
#include "collector/recording/recording_files.h"
#include "report/io/atomic_file.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 16;
constexpr int kMaxAttempts = 10;

void visit_folder(Archive& archive, std::string folder, const Visitor& visit) {
  if (!folder.ends_with('/')) folder += '/';
  while (std::optional<ArchiveMember> member = archive.next()) {
    if (member->kind != ArchiveMember::Kind::kFile || !member->name.starts_with(folder)) continue;
    member->name.erase(0, folder.size());
    if (!member->name.empty()) visit(*member, archive);
  }
}

// If `path` is a symbolic link, it is followed here. Podman follows it itself, but docker returns the link
// unless it is given a flag that podman lacks.
std::string visit_path(const Container& container, std::string path, bool include_folders,
                       const Visitor& visit) {
  for (int links = 0; links < kMaxLinks; ++links) {
    Subprocess client(container.engine, {"cp", container.id + ":" + path, "-"});
    Archive archive(client);
    try {
      std::optional<ArchiveMember> first = archive.next();
      if (first && first->kind == ArchiveMember::Kind::kLink) {
        path = fs::path(path).parent_path() / first->target;
        archive.next();
        continue;
      }
      if (first && first->kind == ArchiveMember::Kind::kFolder) {
        if (include_folders) visit_folder(archive, first->name, visit);
      } else if (first) {
        first->name.clear();
        if (first->kind == ArchiveMember::Kind::kFile) visit(*first, archive);
        archive.next();
      }
      return client.finish();
    } catch (const BrokenArchive& error) {
      const std::string failure = client.finish();
      return error.what() + (failure.empty() ? "" : "; " + failure);
    }
  }
  return "the path has too many levels of symbolic links";
}

// Copies the recordings in a container's folder, and notes the spools that the folder links to.
class RecordingFetcher {
 public:
  RecordingFetcher(const Container& container, fs::path into)
      : container_(container), into_(std::move(into)) {}

  // `podman cp` aborts at a file that grows while it is read, and `docker cp` cannot see tmpfs mounts. So if
  // `cp` fails, the container's own `find` and `cat` are tried. Returns why the folder cannot be read, if so.
  std::string fetch(const std::string& folder) {
    for (int attempt = 1;; ++attempt) {
      bool began = false;
      std::string failure =
          visit_files(container_, folder, [&](const ArchiveMember& member, Archive& archive) {
            began = true;
            if (is_recording(member.name)) save(archive, into_ / member.name);
            if (member.name.ends_with(kSpoolSuffix)) spools_.insert(archive.text(PATH_MAX));
          });
      if (failure.empty() || (container_.running && fetch_with_exec(folder))) return {};
      if (!began) return failure;
      if (!container_.running || attempt == kMaxAttempts)
        throw std::runtime_error(
            fmt::format("cannot copy all of {} from {}: {}", folder, container_.name, failure));
    }
  }

  [[nodiscard]] std::set<std::string> spools() const { return spools_; }

 private:
  static bool is_recording(std::string_view name) {
    return is_recorded_file(name) && name.find('/') == std::string::npos;
  }

  bool fetch_with_exec(const std::string& folder) {
    const ClientOutput listing =
        run_client(container_.engine,
                   container_.exec({"find", folder + "/", "-maxdepth", "1", "-type", "f", "-print0"}));
    if (!listing.failure.empty()) return false;
    for (const std::string_view path : split(listing.text, '\0')) {
      const std::string name(base_name(path));
      if (!is_recording(name) && !name.ends_with(kSpoolSuffix)) continue;
      Subprocess client(container_.engine, container_.exec({"cat", fs::path(folder) / name}));
      if (!is_recording(name)) {
        spools_.insert(client.read(PATH_MAX));
        continue;
      }
      const AtomicFile copy(into_ / name);
      for (std::string piece; !(piece = client.read(1 << 20)).empty();) copy.append(piece);
      if (!client.finish().empty()) return false;
      copy.commit();
    }
    return true;
  }

  const Container& container_;
  fs::path into_;
  std::set<std::string> spools_;
};

}  // namespace

StagingFolder::StagingFolder(const fs::path& parent) {
  std::error_code error;
  if (fs::create_directories(parent, error)) created_parent_ = parent;
  if (error) throw std::runtime_error("cannot write in " + parent.string() + ": " + error.message());
  folder_.emplace(".fetching", parent);
}

StagingFolder::~StagingFolder() {
  folder_.reset();
  if (!created_parent_.empty()) rmdir(created_parent_.c_str());
}

fs::path StagingFolder::new_folder(const std::string& name) const {
  fs::path path = folder_->path() / name;
  fs::remove_all(path);
  fs::create_directories(path);
  return path;
}

std::string visit_files(const Container& container, const std::string& path, const Visitor& visit) {
  return visit_path(container, path, true, visit);
}

void visit_file(const Container& container, const std::string& path, const Visitor& visit) {
  visit_path(container, path, false, visit);
}

void save(Archive& archive, const fs::path& target) {
  const AtomicFile copy(target);
  archive.read([&](std::string_view piece) { copy.append(piece); });
  copy.commit();
}

std::string fetch_recordings(const Container& container, const std::string& folder, const fs::path& into) {
  RecordingFetcher fetcher(container, into);
  std::string failure = fetcher.fetch(folder);
  // Spools are fetched last, because a recording in a spool is newer than its copy in the run's folder. A
  // missing spool is not an error: it may have been collected already, or belong to another host.
  for (const std::string& spool : fetcher.spools()) {
    if (spool.starts_with('/')) fetcher.fetch(spool);
  }
  return failure;
}

}  // namespace torchprof

#include "launcher/containers/fetch.h"

#include <fmt/format.h>

#include <climits>
#include <set>

#include "collector/base/text.h"
#include "collector/recording/format.h"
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

// Podman follows a link at the end of `path`. Docker gives the link itself, unless given a flag that podman
// lacks.
std::string visit_path(const Container& container, std::string path, bool folders, const Visitor& visit) {
  for (int links = 0; links < kMaxLinks; ++links) {
    Subprocess reply(container.engine, {"cp", container.id + ":" + path, "-"});
    Archive archive(reply);
    try {
      std::optional<ArchiveMember> first = archive.next();
      if (first && first->kind == ArchiveMember::Kind::kLink) {
        path = fs::path(path).parent_path() / first->target;
        archive.next();
        continue;
      }
      if (first && first->kind == ArchiveMember::Kind::kFolder) {
        if (folders) visit_folder(archive, first->name, visit);
      } else if (first) {
        first->name.clear();
        if (first->kind == ArchiveMember::Kind::kFile) visit(*first, archive);
        archive.next();
      }
      return reply.finish();
    } catch (const BrokenArchive& error) {
      const std::string failure = reply.finish();
      return error.what() + (failure.empty() ? "" : "; " + failure);
    }
  }
  return "it has too many levels of symbolic links";
}

// Gathers one folder's recordings, and its links to spools.
class Gatherer {
 public:
  Gatherer(const Container& container, fs::path into) : container_(container), into_(std::move(into)) {}

  // Podman abandons its archive at a file that grows while it is read, and docker's has no tmpfs mounts. The
  // container's own tools, if it has them, have neither fault.
  std::string gather(const std::string& folder) {
    for (int attempt = 1;; ++attempt) {
      bool began = false;
      std::string failure =
          visit_files(container_, folder, [&](const ArchiveMember& member, Archive& archive) {
            began = true;
            if (is_recording(member.name)) save(archive, into_ / member.name);
            if (member.name.ends_with(kSpoolSuffix)) spools_.insert(archive.text(PATH_MAX));
          });
      if (failure.empty() || (container_.running && gather_with_tools(folder))) return {};
      if (!began) return failure;
      if (!container_.running || attempt == kMaxAttempts)
        throw std::runtime_error(
            fmt::format("cannot copy all of {} from {}: {}", folder, container_.name, failure));
    }
  }

  [[nodiscard]] std::set<std::string> spools() const { return spools_; }

 private:
  static bool is_recording(std::string_view name) {
    return name.ends_with(kRecordingSuffix) && name.find('/') == std::string::npos;
  }

  bool gather_with_tools(const std::string& folder) {
    const ClientOutput listing =
        ask(container_.engine,
            container_.exec({"find", folder + "/", "-maxdepth", "1", "-type", "f", "-print0"}));
    if (!listing.failure.empty()) return false;
    for (const std::string_view path : split(listing.text, '\0')) {
      const std::string name(base_name(path));
      if (!is_recording(name) && !name.ends_with(kSpoolSuffix)) continue;
      Subprocess reply(container_.engine, container_.exec({"cat", fs::path(folder) / name}));
      if (!is_recording(name)) {
        spools_.insert(reply.read(PATH_MAX));
        continue;
      }
      const AtomicFile copy(into_ / name);
      for (std::string piece; !(piece = reply.read(1 << 20)).empty();) copy.append(piece);
      if (!reply.finish().empty()) return false;
      copy.commit();
    }
    return true;
  }

  const Container& container_;
  fs::path into_;
  std::set<std::string> spools_;
};

}  // namespace

StagingFolder::StagingFolder(const fs::path& home) {
  std::error_code error;
  if (fs::create_directories(home, error)) made_home_ = home;
  if (error) throw std::runtime_error("cannot write in " + home.string() + ": " + error.message());
  folder_.emplace(".fetching", home);
}

StagingFolder::~StagingFolder() {
  folder_.reset();
  if (!made_home_.empty()) rmdir(made_home_.c_str());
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
  Gatherer gatherer(container, into);
  std::string failure = gatherer.gather(folder);
  // An original in a spool is newer than its copy. A spool is gone once it has been collected, and may be
  // another host's, so a missing one is no failure.
  for (const std::string& spool : gatherer.spools()) {
    if (spool.starts_with('/')) gatherer.gather(spool);
  }
  return failure;
}

}  // namespace torchprof

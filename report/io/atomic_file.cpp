#include "report/io/atomic_file.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <atomic>

#include "collector/base/host.h"

namespace torchprof {
namespace {

std::atomic<uint64_t> total_bytes = 0;
std::atomic<uint64_t> max_total_bytes = UINT64_MAX;

}  // namespace

// A writer takes the first numbered draft that it can lock. A draft's name includes the host, since a lock
// may not reach other hosts.
AtomicFile::AtomicFile(std::filesystem::path target, const std::filesystem::path& staging)
    : target_(std::move(target)) {
  const auto open_draft = [&](const std::string& writer) {
    draft_ = (staging.empty() ? target_.parent_path() : staging) /
             fmt::format(".{}.{}.{}.draft", target_.filename().string(), host_name(), writer);
    file_ = std::make_unique<OpenFile>(draft_, O_WRONLY | O_CREAT);
  };
  for (int slot = 0;; ++slot) {
    open_draft(std::to_string(slot));
    if (flock(file_->descriptor(), LOCK_EX | LOCK_NB) == 0) {
      if (has_draft_name()) break;  // otherwise another writer has committed this draft since we opened it
    } else if (errno != EWOULDBLOCK) {
      unlink(draft_.c_str());  // this file system has no locks
      open_draft(fmt::format("pid{}", getpid()));
      break;
    }
  }
  file_->resize(0);
}

AtomicFile::~AtomicFile() {
  if (!has_draft_name()) return;
  unlink(draft_.c_str());
  total_bytes -= appended_;
}

void AtomicFile::count_bytes(uint64_t bytes) const {
  appended_ += bytes;
  if ((total_bytes += bytes) > max_total_bytes)
    throw std::system_error(ENOSPC, std::generic_category(), target_.string());
}

void AtomicFile::append(std::string_view bytes) const {
  count_bytes(bytes.size());
  file_->append(bytes);
}

void AtomicFile::commit() const {
  if (rename(draft_.c_str(), target_.c_str()) != 0)
    throw std::system_error(errno, std::generic_category(), target_.string());
}

void AtomicFile::limit_total_bytes(uint64_t bytes) { max_total_bytes = bytes; }

bool AtomicFile::has_draft_name() const {
  struct stat opened {};
  struct stat named {};
  return fstat(file_->descriptor(), &opened) == 0 && stat(draft_.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

void copy_atomically(const OpenFile& source, const std::filesystem::path& target) {
  const AtomicFile copy(target);
  struct stat status {};
  if (fstat(source.descriptor(), &status) == 0) copy.count_bytes(static_cast<uint64_t>(status.st_size));
  copy.file().append_all_of(source);
  copy.commit();
}

}  // namespace torchprof

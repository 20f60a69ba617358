#include "collector/recording/recording_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/recording/mapped_file.h"
#include "collector/recording/sample_records.h"

namespace torchprof {

std::vector<std::string> recording_names(const std::string& folder, std::string_view host,
                                         std::string_view suffix) {
  const std::string prefix = host.empty() ? "" : std::string(host) + "_";
  std::vector<std::pair<Nanos, std::string>> dated;
  for (std::string& name : names_in_folder(folder)) {
    if (name.starts_with(prefix) && name.ends_with(suffix))
      dated.emplace_back(creation_time(name), std::move(name));
  }
  std::ranges::sort(dated);
  std::vector<std::string> names;
  names.reserve(dated.size());
  for (auto& [time, name] : dated) names.push_back(std::move(name));
  return names;
}

std::vector<std::string> recorded_file_names(const std::string& folder, std::string_view host) {
  std::vector<std::string> names = recording_names(folder, host);
  for (std::string& name : recording_names(folder, host, kSampleSuffix)) names.push_back(std::move(name));
  return names;
}

bool is_recorded_file(std::string_view name) {
  return name.ends_with(kRecordingSuffix) || name.ends_with(kSampleSuffix);
}

Nanos creation_time(std::string_view name) {
  const std::string_view stem = name.substr(0, name.rfind('.'));
  return Nanos(parse_number<int64_t>(stem.substr(stem.rfind('.') + 1)).value_or(0));
}

std::optional<PeekedRecording> peek_recording(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
  if (file < 0) return std::nullopt;
  // Test the lock before reading the header: once the process is known to be dead, the header is final.
  PeekedRecording found{.alive = has_live_writer(file)};
  const bool complete = read(file, &found.header, sizeof found.header) == sizeof found.header;
  close(file);
  if (!complete || found.header.magic != kMagic) return std::nullopt;
  return found;
}

bool write_header_field(const std::string& path, size_t offset, const void* value, size_t bytes) {
  const int file = open(path.c_str(), O_WRONLY | O_CLOEXEC | O_NOFOLLOW);
  if (file < 0) return false;
  const bool written = pwrite(file, value, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
  close(file);
  return written;
}

}  // namespace torchprof

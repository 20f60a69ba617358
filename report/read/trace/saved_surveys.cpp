#include "report/read/trace/saved_surveys.h"

#include <fmt/format.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "report/io/atomic_file.h"
#include "report/model/stored_members.h"

namespace torchprof {

template <>
inline constexpr auto kStoredMembers<DeviceProperties> = std::tuple(
    &DeviceProperties::id, &DeviceProperties::name, &DeviceProperties::memory_bytes,
    &DeviceProperties::compute_major, &DeviceProperties::compute_minor, &DeviceProperties::multiprocessors,
    &DeviceProperties::warp_size, &DeviceProperties::threads_per_block,
    &DeviceProperties::threads_per_multiprocessor, &DeviceProperties::blocks_per_multiprocessor,
    &DeviceProperties::registers_per_block, &DeviceProperties::registers_per_multiprocessor,
    &DeviceProperties::shared_bytes_per_block, &DeviceProperties::shared_bytes_per_block_opt_in,
    &DeviceProperties::shared_bytes_per_multiprocessor);
template <>
inline constexpr auto kStoredMembers<TracePart> = std::tuple(&TracePart::rank, &TracePart::world_size,
                                                             &TracePart::host, &TracePart::pids,
                                                             &TracePart::original_pids, &TracePart::main_pid,
                                                             &TracePart::base, &TracePart::drop_zero,
                                                             &TracePart::extent, &TracePart::has_gpu_data,
                                                             &TracePart::devices, &TracePart::windows,
                                                             &TracePart::gpu_windows, &TracePart::year);
template <>
inline constexpr auto kStoredMembers<FileSurvey> = std::tuple(&FileSurvey::parts, &FileSurvey::notices);

namespace {

std::filesystem::path survey_path(const std::filesystem::path& folder, const std::filesystem::path& trace) {
  return folder / (hexadecimal(hash_trace_file(trace)) + ".survey");
}

}  // namespace

uint64_t hash_trace_file(const std::filesystem::path& trace) {
  std::error_code missing;
  return hash_text(fmt::format("{}/{} {} {}",
                               std::filesystem::absolute(trace).parent_path().filename().string(),
                               trace.filename().string(), std::filesystem::file_size(trace, missing),
                               std::filesystem::last_write_time(trace, missing).time_since_epoch().count()));
}

void save_survey(const std::filesystem::path& folder, const std::filesystem::path& trace,
                 FileSurvey& survey) {
  const AtomicFile file(survey_path(folder, trace));
  file.append(to_archive(survey));
  file.commit();
}

std::optional<FileSurvey> saved_survey(const std::filesystem::path& folder,
                                       const std::filesystem::path& trace) {
  constexpr size_t kMaxBytes = 64 << 20;
  const std::string bytes = folder.empty() ? "" : read_small_file(survey_path(folder, trace), kMaxBytes);
  std::optional<FileSurvey> survey = from_archive<FileSurvey>(bytes);
  if (!survey) return std::nullopt;
  for (TracePart& part : survey->parts) part.path = trace;
  return survey;
}

}  // namespace torchprof

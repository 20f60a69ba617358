// The first pass over a trace file. It finds the ranks and the time base, which are needed before loading and
// can be anywhere in the file. It also detects a bad file before any output is written.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "report/model/gpu.h"
#include "report/read/trace/packed_records.h"

namespace torchprof {

// The part of one file that belongs to one rank: the whole file, unless the file merges several ranks.
struct TracePart {
  std::filesystem::path path;
  std::optional<int> rank;
  int world_size = 0;
  std::string host;
  std::set<int64_t> pids;  // the part's pids; empty if the part is the whole file
  // In a file whose pids are labelled by rank, as in "[TP01] 42": the pid that each of `pids` had before.
  std::map<int64_t, int64_t> original_pids;
  int64_t main_pid = 0;    // without its label
  Nanos base{};            // added to every timestamp
  bool drop_zero = false;  // Kineto writes time 0 for an event that was never timed
  Interval extent = kNoTime;
  bool has_gpu_data = false;
  std::vector<DeviceProperties> devices;
  // Only torchprof's own traces record windows. Both sets are empty for other traces.
  IntervalSet windows;
  IntervalSet gpu_windows;
  std::shared_ptr<const std::vector<PackedRecords>> records;  // null if the file must be read again
  int64_t year = 0;  // the year, on the trace's clock, in which most events start

  static int64_t year_of(Nanos time) { return time / std::chrono::years(1); }
  // A time that is years away from the other events is corrupt, and would make sums overflow.
  [[nodiscard]] bool is_possible(Nanos time) const { return std::abs(year_of(time) - year) <= 1; }
};

// Throws as stream_trace() does, and also if the file has no operator or GPU event. Caches the records if
// they fit in `room` bytes, and subtracts their size from `room`.
std::vector<TracePart> survey_trace(const std::filesystem::path& path, std::vector<std::string>& notices,
                                    size_t& room);

}  // namespace torchprof

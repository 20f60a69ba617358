// A first pass over a trace file, for what must be known before any rank is loaded and may stand anywhere in
// the file: whose it is, and its clock. It also means that a bad file is found before anything is written.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "report/model/gpu.h"
#include "report/read/trace/packed_records.h"

namespace torchprof {

// One rank's share of one file: all of it, except in torchprof's merged traces.
struct TracePart {
  std::filesystem::path path;
  std::optional<int> rank;
  int world_size = 0;
  std::string host;
  std::set<int64_t> pids;  // of its events, if it is not the whole file
  int64_t main_pid = 0;
  Nanos base{};            // to add to its times
  bool drop_zero = false;  // a time of 0 is Kineto's for an event that was never timed
  Interval extent = kNoTime;
  bool has_gpu_data = false;
  std::vector<DeviceProperties> devices;
  // Only torchprof's own traces say. Both are empty for the others.
  IntervalSet windows;
  IntervalSet gpu_windows;
  std::shared_ptr<const std::vector<PackedRecords>> records;  // null if the file must be read again
  int64_t year = 0;  // that most of its events start in, by its own clock

  static int64_t year_of(Nanos time) { return time / std::chrono::years(1); }
  // A time that is years from the rest is garbage, and sums of such times would overflow.
  [[nodiscard]] bool is_possible(Nanos time) const { return std::abs(year_of(time) - year) <= 1; }
};

// Throws as stream_trace does, and also if there is no operator or GPU event. The records are kept if they
// fit in `room`, which is then that much less.
std::vector<TracePart> survey_trace(const std::filesystem::path& path, std::vector<std::string>& notices,
                                    size_t& room);

}  // namespace torchprof

// A first pass over a trace file, for what must be known before any rank is loaded and may stand anywhere in
// the file: whose it is, and its clock. It also means that a bad file is found before anything is written.
#pragma once

#include <map>
#include <set>

#include "report/gpu.h"
#include "report/read/chrome/trace_stream.h"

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
};

// Throws as stream_trace does, and also if there is no operator or GPU event.
std::vector<TracePart> survey_trace(const std::filesystem::path& path, std::vector<std::string>& notices);

}  // namespace torchprof

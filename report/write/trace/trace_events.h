// Streams a Chrome trace's events into a gzip file, one per line. For speed, callers format two parts of an
// event once and reuse them: its prefix (category and name) and its place (pid and tid).
#pragma once

#include <map>
#include <set>

#include "report/io/json.h"
#include "report/io/spilled_tables.h"
#include "report/model/gpu.h"
#include "report/write/trace/gzip_file.h"

namespace torchprof {

// Larger than any Linux pid or tid. Tracks that are not real threads get tids at multiples of this base: 1
// for overlapping ranges, 2 for steps, 3 for modules, 4 for CUPTI overhead, 5 for samples, 6 for
// collections and 7 for requests.
constexpr int64_t kFirstSyntheticId = 5'000'000;

std::string event_prefix(std::string_view category, std::string_view name);
std::string place_of(int64_t pid, int64_t tid);

class TraceEvents {
 public:
  // `metadata` holds members of the top-level JSON object, each followed by a comma.
  TraceEvents(const std::filesystem::path& path, const std::filesystem::path& staging, Nanos run_start,
              const std::string& metadata);

  // Adds `offset` to the time of every event that is written from now on.
  void shift_clock(Nanos offset) { base_ = file_base_ - offset; }

  // To write a complete ("X") event, call begin(), add any arguments, and call end().
  void begin(const std::string& prefix, const std::string& place, const Interval& time);
  void argument(std::string_view key, std::string_view json) {
    begin_argument(key);
    text_ += json;
  }
  void argument(std::string_view key, int64_t value) {
    begin_argument(key);
    add_integer(value);
  }
  void argument(std::string_view key, Nanos time) {
    begin_argument(key);
    add_micros(time);
  }
  void arguments(const Arguments& values);
  void members(std::string_view json);  // arguments that are already formatted
  void end() { text_ += "}}"; }

  void add_flow(std::string_view kind, Nanos from, const std::string& from_place, Nanos to,
                const std::string& to_place);
  // Returns the pid to use, which differs from `wanted` if that is taken. Processes on different hosts or in
  // different containers can share a pid, and devices use their index as their pid.
  int64_t add_process(int64_t wanted, std::string_view name, std::string_view label);
  // Returns the track's place. `position` is its sort index.
  std::string add_track(int64_t pid, int64_t tid, std::string_view name, int64_t position);
  // Reserves `count` event ids that are unique in the file, and returns the first.
  int64_t reserve_ids(int64_t count) { return std::exchange(next_id_, next_id_ + count); }
  // Reserves correlation ids. They have their own counter, so that the first process keeps its original ids.
  int64_t reserve_correlations(int64_t count) {
    return std::exchange(next_correlation_, next_correlation_ + count);
  }
  // Tables are written after the events, sorted by name. torchprof's importer reads them; viewers do not.
  void add_row(std::string_view table, std::string_view json);
  // Reserves `count` ids for table rows, and returns the id just before the first.
  int64_t reserve_row_ids(int64_t count) { return std::exchange(last_row_id_, last_row_id_ + count); }
  void add_windows(std::string_view table, int64_t pid, const IntervalSet& windows);
  void commit();

 private:
  void add_metadata(std::string_view what, const std::string& place, std::string_view key,
                    const std::string& value);
  void begin_line();
  void begin_argument(std::string_view key) {
    if (std::exchange(has_argument_, true)) text_ += ",";
    text_ += "\"";
    text_ += key;
    text_ += "\":";
  }
  void add_integer(int64_t value) {
    text_.write(kMaxNumberBytes, [&](char* next) { return write_integer(next, value); });
  }
  void add_micros(Nanos time) {
    text_.write(kMaxNumberBytes, [&](char* next) { return write_micros(next, time); });
  }
  void flush_if_full();

  std::filesystem::path path_;
  GzipFile file_;
  TextBlock text_;
  Nanos file_base_;
  Nanos base_;  // subtracted from every timestamp
  Nanos start_;
  bool first_event_ = true;
  bool has_argument_ = false;
  int64_t next_id_ = 1;
  int64_t next_correlation_ = 0;
  int64_t last_row_id_ = 0;
  std::set<int64_t> pids_;
  SpilledTables tables_;
};

}  // namespace torchprof

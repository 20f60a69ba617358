// The events of a Chrome trace, one a line, on their way into a gzipped file.
#pragma once

#include <map>
#include <set>

#include "report/io/json.h"
#include "report/io/spilled_tables.h"
#include "report/model/gpu.h"
#include "report/write/trace/gzip_file.h"

namespace torchprof {

// Above any id that Linux gives out.
constexpr int64_t kFirstMadeUpId = 5'000'000;

// The part of an event that says which track it is on.
std::string place_of(int64_t pid, int64_t tid);
// The part of a complete event that comes before that.
std::string opening_of(std::string_view category, std::string_view name);

class TraceEvents {
 public:
  // `metadata` is members of the top-level object, each followed by a comma.
  TraceEvents(const std::filesystem::path& path, const std::filesystem::path& staging, Nanos run_start,
              const std::string& metadata);

  // Adds this to all times from now on.
  void shift_clock(Nanos offset) { base_ = file_base_ - offset; }

  // A complete event: begin, then any arguments, then end.
  void begin(const std::string& opening, const std::string& place, const Interval& time);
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
  // Returns the pid to use, which is another if `wanted` is taken: processes of different hosts or containers
  // may have the same one, and so may devices.
  int64_t add_process(int64_t wanted, std::string_view name, std::string_view label);
  std::string add_track(int64_t pid, int64_t tid, std::string_view name, int64_t position);  // its place
  // Returns the first of `count` ids that nothing else in the file has.
  int64_t take_ids(int64_t count) { return std::exchange(next_id_, next_id_ + count); }
  // The same for correlation ids, which are numbered apart so that a file's first process keeps its own.
  int64_t take_correlations(int64_t count) {
    return std::exchange(next_correlation_, next_correlation_ + count);
  }
  // Tables follow the events, in the order of their names, for reading the trace back. No viewer looks there.
  void add_row(std::string_view table, std::string_view json);
  // Returns the number after which come `count` ids that no other row has.
  int64_t take_row_ids(int64_t count) { return std::exchange(last_row_id_, last_row_id_ + count); }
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
  void pass_on_if_full();

  std::filesystem::path path_;
  GzipFile file_;
  TextBlock text_;
  Nanos file_base_;
  Nanos base_;  // what is taken from each time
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

#include "report/write/trace/trace_events.h"

#include <fmt/format.h>

#include "collector/base/text.h"

namespace torchprof {
namespace {

// As in Kineto, the base time is rounded down to three months, so that ranks share a base and a double still
// resolves nanoseconds from it.
constexpr std::chrono::seconds kBasePeriod(7'889'238);
// Leaves room for the event that takes a block past its size.
constexpr size_t kBlockCapacity = GzipFile::kBlockBytes + 4096;

}  // namespace

std::string place_of(int64_t pid, int64_t tid) { return fmt::format(R"("pid":{},"tid":{},"ts":)", pid, tid); }

std::string event_prefix(std::string_view category, std::string_view name) {
  return fmt::format(R"({{"ph":"X","cat":"{}","name":{},)", category, json_string(name));
}

TraceEvents::TraceEvents(const std::filesystem::path& path, const std::filesystem::path& staging,
                         Nanos run_start, const std::string& metadata)
    : path_(path),
      file_(path, staging),
      text_(kBlockCapacity),
      file_base_(run_start - run_start % kBasePeriod),
      base_(file_base_),
      start_(run_start),
      tables_(staging) {
  text_ += fmt::format("{{\n\"schemaVersion\": 1,\n{}\"displayTimeUnit\": \"ms\",\n", metadata);
  text_ += fmt::format("\"baseTimeNanoseconds\": {},\n\"traceEvents\": [", base_.count());
}

void TraceEvents::begin(const std::string& prefix, const std::string& place, const Interval& time) {
  begin_line();
  text_ += prefix;
  text_ += place;
  add_micros(time.start - base_);
  text_ += R"(,"dur":)";
  add_micros(time.length());
  text_ += R"(,"args":{)";
  has_argument_ = false;
}

void TraceEvents::arguments(const Arguments& values) {
  for (const auto& [key, value, is_text] : values) {
    const std::string quoted = json_string(key);
    argument(std::string_view(quoted).substr(1, quoted.size() - 2), is_text ? json_string(value) : value);
  }
}

void TraceEvents::members(std::string_view json) {
  if (std::exchange(has_argument_, true)) text_ += ",";
  text_ += json;
}

void TraceEvents::add_flow(std::string_view kind, Nanos from, const std::string& from_place, Nanos to,
                           const std::string& to_place) {
  const int64_t id = reserve_ids(1);
  const auto add_end = [&](std::string_view phase, const std::string& place, Nanos time) {
    begin_line();
    text_ += phase;
    add_integer(id);
    text_ += R"(,"cat":")";
    text_ += kind;
    text_ += R"(","name":")";
    text_ += kind;
    text_ += R"(",)";
    text_ += place;
    add_micros(time - base_);
    text_ += "}";
  };
  add_end(R"({"ph":"s","id":)", from_place, from);
  add_end(R"({"ph":"f","bp":"e","id":)", to_place, to);
}

int64_t TraceEvents::add_process(int64_t wanted, std::string_view name, std::string_view label) {
  while (!pids_.insert(wanted).second) wanted += kFirstSyntheticId;
  const std::string place = place_of(wanted, 0);
  add_metadata("process_name", place, "name", json_string(name));
  add_metadata("process_labels", place, "labels", json_string(label));
  add_metadata("process_sort_index", place, "sort_index", std::to_string(pids_.size()));
  return wanted;
}

std::string TraceEvents::add_track(int64_t pid, int64_t tid, std::string_view name, int64_t position) {
  std::string place = place_of(pid, tid);
  add_metadata("thread_name", place, "name", json_string(name));
  add_metadata("thread_sort_index", place, "sort_index", std::to_string(position));
  return place;
}

void TraceEvents::add_row(std::string_view table, std::string_view json) {
  tables_.add(table, fmt::format("\n{}", json));
}

void TraceEvents::add_windows(std::string_view table, int64_t pid, const IntervalSet& windows) {
  for (const Interval& window : windows) {
    std::string row = fmt::format(R"({{"pid":{},"ts":)", pid);
    append_micros(row, window.start - base_);
    row += R"(,"dur":)";
    append_micros(row, window.length());
    add_row(table, row + '}');
  }
}

void TraceEvents::commit() {
  text_ += "\n],\n";
  std::vector<std::string> names = tables_.names();
  std::ranges::sort(names);
  for (const std::string& name : names) {
    text_ += fmt::format("\"{}\": [", name);
    tables_.read(name, [&](std::string_view rows) {
      flush_if_full();
      text_ += rows;
    });
    text_ += "],\n";
  }
  text_ += fmt::format("\"traceName\": {}\n}}\n", json_string(valid_utf8(path_.filename().string())));
  file_.write(std::move(text_));
  file_.commit();
}

void TraceEvents::add_metadata(std::string_view what, const std::string& place, std::string_view key,
                               const std::string& value) {
  begin_line();
  text_ += fmt::format(R"({{"ph":"M","name":"{}",{})", what, place);
  add_micros(start_ - file_base_);
  text_ += fmt::format(R"(,"args":{{"{}":{}}}}})", key, value);
}

void TraceEvents::begin_line() {
  flush_if_full();
  if (!std::exchange(first_event_, false)) text_ += ",";
  text_ += "\n";
}

void TraceEvents::flush_if_full() {
  if (text_.view().size() >= GzipFile::kBlockBytes)
    file_.write(std::exchange(text_, TextBlock(kBlockCapacity)));
}

}  // namespace torchprof

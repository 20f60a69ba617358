#include "report/read/trace/survey.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/readable.h"
#include "report/read/trace/categories.h"
#include "report/read/trace/trace_stream.h"

namespace torchprof {
namespace {

constexpr int64_t kMaxDevices = 4096;
constexpr int kMaxRanks = 1 << 22;
constexpr size_t kMaxUnreadCategories = 5;  // the most that a notice names
constexpr std::chrono::years kLongAfterTheEpoch(10);

std::optional<int> count_at(const Fields& object, Key key) {
  const int64_t value = object.integer(key).value_or(-1);
  return value >= 0 && value <= INT32_MAX ? std::optional(static_cast<int>(value)) : std::nullopt;
}

struct Year {
  Interval extent = kNoTime;
  uint64_t events = 0;
};

struct PidSurvey {
  std::map<int64_t, Year> years;  // excludes events at time 0
  Interval extent_at_zero = kNoTime;
  uint64_t host_events = 0;
  uint64_t steps = 0;
  bool has_gpu_data = false;
  std::string title;
  std::string rank_label;  // "[TP01]", if the pid is "[TP01] 42"
  int64_t original_pid = 0;

  // torchprof's process titles look like "rank 3 helper (HOST pid 42)".
  [[nodiscard]] std::optional<int> rank() const {
    return title.starts_with("rank ") ? parse_number<int>(split(title, ' ')[1]) : std::nullopt;
  }
  [[nodiscard]] std::string host() const {
    const size_t open = title.find(" (");
    const size_t close = title.rfind(" pid ");
    return open < close && close != std::string::npos ? title.substr(open + 2, close - open - 2) : "";
  }
  [[nodiscard]] auto main_priority() const {
    return std::tuple(host_events > 0, title.find("helper (") == std::string::npos, steps, host_events);
  }
};

// Takes each label's first number for its rank. If those numbers are missing or repeat, as with
// "[TP00-PP01]", the labels are numbered in order, and `guessed` is set.
std::map<std::string, int> ranks_of_labels(const std::set<std::string>& labels, bool& guessed) {
  constexpr std::string_view kDigits = "0123456789";
  std::map<std::string, int> ranks;
  std::set<int> distinct;
  for (const std::string& label : labels) {
    std::string_view digits = label;
    digits.remove_prefix(std::min(digits.find_first_of(kDigits), digits.size()));
    const std::optional<int> rank = parse_number<int>(digits.substr(0, digits.find_first_not_of(kDigits)));
    if (!rank || *rank >= kMaxRanks) continue;
    ranks[label] = *rank;
    distinct.insert(*rank);
  }
  guessed = distinct.size() != labels.size();
  if (!guessed) return ranks;
  int next = 0;
  for (const std::string& label : labels) ranks[label] = next++;
  return ranks;
}

class Survey {
 public:
  void add_event(const Fields& event, const Fields& args) {
    if (event.text("name") == "process_name") pid_of(event).title = valid_utf8(args.text("name"));
    const std::optional<Category> category = category_of(event, args);
    if (!category) {
      if (is_unread_work(event)) count_unread(event);
      return;
    }
    const std::optional<Interval> time = interval_of(event);
    if (!time) return;
    PidSurvey& pid = pid_of(event);
    has_work_ |= !std::holds_alternative<CallKind>(*category) && category != Category(DeviceEventKind::kSync);
    if (time->start == Nanos()) {
      pid.extent_at_zero = hull(pid.extent_at_zero, *time);
    } else {
      Year& year = pid.years[TracePart::year_of(time->start)];
      year = {hull(year.extent, *time), year.events + 1};
    }
    pid.has_gpu_data |= !std::holds_alternative<SpanKind>(*category);
    if (std::holds_alternative<DeviceEventKind>(*category) || category == Category(CallKind::kOverhead))
      return;
    ++pid.host_events;
    pid.steps += event.text("name").starts_with("ProfilerStep#") ? 1 : 0;
  }

  void add_metadata(std::string_view key, const Fields& object) {
    if (key.empty()) {
      if (const std::optional<int64_t> base = object.integer("baseTimeNanoseconds"))
        file_.base = Nanos(std::clamp<int64_t>(*base, 0, int64_t{1} << 62));
      if (object.has("host_name")) file_.host = valid_utf8(object.text("host_name"));
      merged_ |= object.text("mergedRanks") == "true";
    } else if (key == "distributedInfo") {
      file_.rank = count_at(object, "rank");
      file_.world_size = count_at(object, "world_size").value_or(0);
      if (file_.world_size > kMaxRanks) file_.world_size = 0;
    } else if (key == "deviceProperties") {
      add_device(object);
    } else if (key == "recordedWindows" || key == "gpuWindows") {
      auto& windows = key == "gpuWindows" ? gpu_windows_ : windows_;
      if (const auto time = interval_of(object)) windows[object.integer("pid").value_or(0)].push_back(*time);
    }
  }

  std::vector<TracePart> parts(const std::filesystem::path& path) {
    if (!has_work_) return {};
    file_.path = path;
    std::set<std::string> labels;
    for (const auto& [id, pid] : pids_) {
      if (!pid.rank_label.empty() && pid.host_events > 0) labels.insert(pid.rank_label);
    }
    if (labels.size() > 1) label_ranks_ = ranks_of_labels(labels, ranks_guessed_);
    std::map<std::optional<int>, std::vector<int64_t>> ranks;
    for (const auto& [id, pid] : pids_) ranks[rank_of(pid)].push_back(id);
    std::vector<TracePart> parts;
    for (const auto& [rank, ids] : ranks) {
      TracePart part = part_of(ids);
      part.rank = rank >= 0 && rank < kMaxRanks ? rank : std::nullopt;
      if (!label_ranks_.empty()) remove_labels(part);
      if (part.extent != kNoTime) parts.push_back(std::move(part));
    }
    return parts;
  }

  // Returns a phrase such as "3 events of a kind that torchprof does not read (hpu_op)", or "" for none.
  [[nodiscard]] std::string unread_events() const {
    if (unread_ == 0) return "";
    return fmt::format("{} event{} of a kind that torchprof does not read ({})", unread_,
                       unread_ == 1 ? "" : "s", fmt::join(unread_categories_, ", "));
  }

  // Call after parts(). `name` is the file's name.
  void add_notices(const std::string& name, std::vector<std::string>& notices) const {
    if (unread_ != 0) {
      notices.push_back(fmt::format(
          "{} has {}. Such events are in no figure, so a device's work may be missing from this report.",
          name, unread_events()));
    }
    if (ranks_guessed_) {
      std::vector<std::string> guesses;
      for (const auto& [label, rank] : label_ranks_)
        guesses.push_back(fmt::format("{} as rank {}", readable_name(label), rank));
      notices.push_back(fmt::format("{} merges several ranks, which were numbered by their labels: {}.", name,
                                    fmt::join(guesses, ", ")));
    }
    const auto loops = std::ranges::count_if(pids_, [](const auto& entry) { return entry.second.steps > 0; });
    // Only torchprof's own traces have windows, and their helper processes may have steps too.
    const bool has_windows =
        std::ranges::any_of(windows_, [](const auto& entry) { return !entry.second.empty(); });
    if (loops > 1 && !merged_ && label_ranks_.empty() && !has_windows) {
      notices.push_back(fmt::format(
          "{} has steps in {} processes, so it seems to merge several ranks. It was read as one rank, which "
          "adds their figures together. Give torchprof each rank's own trace instead.",
          name, loops));
    }
  }

 private:
  PidSurvey& pid_of(const Fields& event) {
    const auto [entry, added] = pids_.try_emplace(id_of(event, "pid"));
    if (!added) return entry->second;
    // SGLang merges its ranks' traces by putting a label before each pid.
    const std::string_view text = event.text("pid");
    if (const size_t end = text.find("] "); text.starts_with('[') && end != std::string_view::npos) {
      entry->second.rank_label = valid_utf8(text.substr(0, end + 1));
      entry->second.original_pid = parse_number<int64_t>(text.substr(end + 2)).value_or(entry->first);
    }
    return entry->second;
  }

  [[nodiscard]] std::optional<int> rank_of(const PidSurvey& pid) const {
    if (label_ranks_.empty()) return merged_ ? pid.rank() : file_.rank;
    const auto found = label_ranks_.find(pid.rank_label);
    return found == label_ranks_.end() ? std::nullopt : std::optional(found->second);
  }

  void remove_labels(TracePart& part) {
    for (const int64_t id : part.pids) {
      if (!pids_[id].rank_label.empty()) part.original_pids[id] = pids_[id].original_pid;
    }
    if (part.original_pids.contains(part.main_pid)) part.main_pid = part.original_pids[part.main_pid];
    if (part.rank >= part.world_size) part.world_size = 0;
  }

  void count_unread(const Fields& event) {
    ++unread_;
    if (unread_categories_.size() == kMaxUnreadCategories) return;
    const std::string_view category = event.text("cat");
    if (!unread_categories_.empty() && category == last_unread_category_) return;
    last_unread_category_ = category;
    unread_categories_.insert(category.empty() ? std::string("no category")
                                               : readable_name(valid_utf8(category)));
  }

  void add_device(const Fields& object) {
    const int64_t id = object.integer("id").value_or(std::ssize(file_.devices));
    if (id < 0 || id >= kMaxDevices) return;
    DeviceProperties& device = file_.devices.emplace_back(DeviceProperties{
        .id = static_cast<int32_t>(id),
        .name = valid_utf8(object.text("name")),
        .memory_bytes = static_cast<uint64_t>(object.integer("totalGlobalMem").value_or(0))});
    for (const auto& [key, member] : kDeviceFields)
      device.*member = count_at(object, Key::look_up(key).value()).value_or(0);
  }

  int64_t busiest_year(const std::vector<int64_t>& ids) {
    std::map<int64_t, uint64_t> events;
    for (const int64_t id : ids) {
      for (const auto& [number, year] : pids_[id].years) events[number] += year.events;
    }
    return events.empty() ? 0 : largest_entry(events).first;
  }

  TracePart part_of(const std::vector<int64_t>& ids) {
    TracePart part = file_;
    if (merged_ || !label_ranks_.empty()) part.pids = {ids.begin(), ids.end()};
    part.main_pid = std::ranges::max(ids, {}, [&](int64_t id) { return pids_[id].main_priority(); });
    if (part.host.empty()) part.host = pids_[part.main_pid].host();
    part.year = busiest_year(ids);
    Interval at_zero = kNoTime;
    for (const int64_t id : ids) {
      for (const auto& [number, year] : pids_[id].years) {
        if (part.is_possible(year.extent.start)) part.extent = hull(part.extent, year.extent);
      }
      at_zero = hull(at_zero, pids_[id].extent_at_zero);
      part.has_gpu_data |= pids_[id].has_gpu_data;
    }
    part.drop_zero =
        part.extent != kNoTime && (part.extent.start > std::chrono::hours(1) || !part.is_possible({}));
    if (!part.drop_zero) part.extent = hull(part.extent, at_zero);
    if (part.extent == kNoTime) return part;
    // Some Kineto versions give a base time even though their timestamps count from the epoch.
    if (part.extent.start > kLongAfterTheEpoch) part.base = {};
    const auto moved = [&](const Interval& time) {
      return Interval{time.start + part.base, time.end + part.base};
    };
    part.extent = moved(part.extent);
    const auto is_garbage = [&](const Interval& window) { return !part.is_possible(window.start); };
    std::erase_if(windows_[part.main_pid], is_garbage);
    for (const int64_t id : ids) std::erase_if(gpu_windows_[id], is_garbage);
    std::ranges::transform(unite(windows_[part.main_pid]), std::back_inserter(part.windows), moved);
    for (const int64_t id : ids)
      std::ranges::transform(gpu_windows_[id], std::back_inserter(part.gpu_windows), moved);
    part.gpu_windows = unite(std::move(part.gpu_windows));
    return part;
  }

  TracePart file_;
  bool merged_ = false;    // by torchprof
  bool has_work_ = false;  // calls into CUDA, and waits, are not enough to report on
  std::map<std::string, int> label_ranks_;
  bool ranks_guessed_ = false;
  uint64_t unread_ = 0;
  std::set<std::string> unread_categories_;
  std::string last_unread_category_;
  std::map<int64_t, PidSurvey> pids_;
  std::map<int64_t, std::vector<Interval>> windows_;
  std::map<int64_t, std::vector<Interval>> gpu_windows_;
};

}  // namespace

std::vector<TracePart> survey_trace(const std::filesystem::path& path, std::vector<std::string>& notices,
                                    size_t& room) {
  Survey survey;
  const TraceVisitor visitor{std::bind_front(&Survey::add_event, &survey),
                             std::bind_front(&Survey::add_metadata, &survey)};
  auto kept = std::make_shared<std::vector<PackedRecords>>();
  size_t bytes = 0;
  const TraceFaults faults = stream_trace(path, [&](PackedRecords records) {
    unpack(records, visitor);
    bytes += records.size();
    bytes <= room ? kept->push_back(std::move(records)) : kept.reset();
  });
  std::vector<TracePart> parts = survey.parts(path);
  const std::string file = path.string();
  if (parts.empty() && faults.cut_short)
    throw std::runtime_error("cannot read " + file + ": it is cut short before its first event");
  if (parts.empty()) {
    const std::string unread = survey.unread_events();
    throw NotATrace(file + " is not a trace from torch.profiler: it has no operator, range or GPU event" +
                    (unread.empty() ? "" : ", only " + unread));
  }
  if (kept) room -= bytes;
  for (TracePart& part : parts) part.records = kept;
  const std::string name = valid_utf8(path.filename().string());
  if (faults.malformed) {
    notices.push_back(name +
                      " is not valid JSON: it has raw control bytes, invalid UTF-8, stray quotes or missing "
                      "values. It was repaired while reading, so some names may look odd.");
  }
  if (faults.too_long) {
    notices.push_back(fmt::format(
        "{} has text that is too long: names are truncated to {} bytes, and lists over {} MB are left out.",
        name, kMaxTextLength, kMaxListLength / 1'000'000));
  }
  if (faults.cut_short) {
    notices.push_back(name +
                      " is cut short, and only the events before the cut were read. torch.profiler writes "
                      "GPU events last, so those are the first to be missing.");
  }
  survey.add_notices(name, notices);
  return parts;
}

}  // namespace torchprof

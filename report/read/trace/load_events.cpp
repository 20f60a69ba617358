#include "report/read/trace/load_events.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/prepare/compilations.h"
#include "report/prepare/gpu_facts.h"
#include "report/prepare/nesting.h"
#include "report/read/trace/categories.h"
#include "report/read/trace/input_arguments.h"
#include "report/read/trace/memory_events.h"
#include "report/read/trace/python_calls.h"
#include "report/read/trace/trace_stream.h"

namespace torchprof {
namespace {

Arguments collective_arguments(const Fields& args) {
  Arguments values;
  for (const Key key : args.keys()) {
    if (std::ranges::count(kCollectiveKeys, key.text()) == 0) continue;
    const Fields::Field& field = args.field(key);
    const bool is_list = field.type == Fields::Type::kList;
    const bool is_text = is_list || field.type == Fields::Type::kString;
    const std::string value =
        is_list ? fmt::format("[{}]", fmt::join(field.items(), ",")) : std::string(field.text);
    if (is_text || !value.empty()) values.push_back({std::string(key.text()), valid_utf8(value), is_text});
  }
  return values;
}

template <typename Number>
Number number(const Fields& args, Key key) {
  return static_cast<Number>(std::max<int64_t>(args.integer(key).value_or(0), 0));
}

// CUPTI's ids have 32 bits, but torchprof's traces offset them per rank, so larger ids are allowed.
uint64_t correlation_of(const Fields& args, Key key = "correlation") {
  const auto id = number<uint64_t>(args, key);
  return id < uint64_t{1} << 44 ? id : 0;
}

std::array<uint32_t, 3> dimensions(std::string_view list) {
  std::array<uint32_t, 3> sizes{};
  if (std::ranges::count(list, Fields::kItemEnd) != std::ssize(sizes)) return sizes;
  for (uint32_t& size : sizes) {
    std::from_chars(list.data(), list.data() + list.size(), size);
    list.remove_prefix(list.find(Fields::kItemEnd) + 1);
  }
  return sizes;
}

class Loader {
 public:
  Loader(Profile& profile, const TracePart& first)
      : profile_(profile), part_(&first), inputs_(profile.inputs), python_(profile.stacks) {
    process_of(first.main_pid);
  }

  void load(const TracePart& part) {
    part_ = &part;
    StackTables tables(profile_.stacks, python_.cuts);
    const auto add_row = [&](std::string_view table, const Fields& row) {
      if (part.pids.empty() || part.pids.contains(row.integer("pid").value_or(0))) tables.add_row(table, row);
    };
    const TraceVisitor visitor{std::bind_front(&Loader::add, this), add_row};
    if (part.records) {
      for (const PackedRecords& records : *part.records) unpack(records, visitor);
    } else {
      stream_trace(part.path, [&](const PackedRecords& records) { unpack(records, visitor); });
    }
    for (const auto& [process, place, id] : std::exchange(stack_ids_, {}))
      profile_.processes[process].tracks[place.track].spans[place.span].stack = tables.stack(id);
  }

  StepCpuTimes finish() {
    for (const auto& [thread, position] : tracks_) {
      Track& track = profile_.processes[thread.first].tracks[position];
      track.name = thread_names_[thread];
      // Of two spans with the same times, nest_spans takes the later for the parent.
      std::ranges::reverse(track.spans);
      std::ranges::stable_sort(track.spans, std::greater(), &Span::parent);
      for (Span& span : track.spans) span.parent = kNoParent;
    }
    for (Process& process : profile_.processes) {
      nest_spans(process, profile_.names);
      limit_spans(process, profile_.notices);
      drop_nested_driver_calls(process.gpu.calls);
    }
    python_.finish(profile_);
    for (Process& process : profile_.processes) separate_compilations(process, profile_);
    // CPU times are keyed by start, so drop a time if a range without one starts at the same instant.
    for (const auto& [process, key] : without_cpu_time_) profile_.processes[process].cpu_times.erase(key);
    assign_device_events();
    for (Process& process : profile_.processes) add_gpu_facts(profile_.names, process);
    memory_.finish(profile_);
    if (untimed_ != 0) {
      profile_.notices.push_back(fmt::format(
          "Rank {}: left out {} events whose times are missing or impossible.", profile_.rank, untimed_));
    }
    profile_.lost_events += untimed_;
    return std::move(step_cpu_times_);
  }

 private:
  using Thread = std::pair<size_t, int64_t>;  // a process's position, and a tid
  struct StackReference {
    uint32_t process = 0;
    SpanPlace place;
    uint32_t id = 0;
  };

  void add(const Fields& event, const Fields& args) {
    const std::optional<Category> category = category_of(event, args);
    const bool of_memory = !category && MemoryImporter::wants(event);
    const bool of_python = !category && PythonCalls::wants(event);
    if (!category && !of_memory && !of_python && event.text("ph") != "M") return;
    int64_t pid = id_of(event, "pid");
    if (!part_->pids.empty()) {
      if (!part_->pids.contains(pid)) return;
      if (const auto found = part_->original_pids.find(pid); found != part_->original_pids.end())
        pid = found->second;
    }
    if (const std::optional<Nanos> time = of_memory ? event.time("ts") : std::nullopt;
        time && part_->is_possible(*time))
      return memory_.add(process_of(pid), id_of(event, "tid"), *time + part_->base, event, args);
    if (of_python) return add_python_call(pid, event, args);
    if (!category) return add_thread_name(pid, event, args);
    std::optional<Interval> time = interval_of(event);
    if (!time || !part_->is_possible(time->start) || (part_->drop_zero && time->start == Nanos())) {
      ++untimed_;
      return;
    }
    time = {time->start + part_->base, time->end + part_->base};
    std::visit([&](auto kind) { add_event(kind, pid, *time, event, args); }, *category);
  }

  // Threads that were idle when the profiler started may be listed under a pid of 0, which is no process.
  void add_python_call(int64_t pid, const Fields& event, const Fields& args) {
    const std::optional<Interval> time = interval_of(event);
    if (!time || !part_->is_possible(time->start) || (pid == 0 && part_->main_pid != 0)) return;
    python_.add(process_of(pid), id_of(event, "tid"), {time->start + part_->base, time->end + part_->base},
                event, args);
  }

  void add_cpu_time(size_t process, std::pair<int64_t, Nanos> key, const Fields& args) {
    if (const std::optional<Nanos> time = args.time(kStepCpuTime)) step_cpu_times_[key] = *time;
    if (const std::optional<Nanos> time = args.time(kCpuTime)) {
      profile_.processes[process].cpu_times[key] = *time;
    } else {
      without_cpu_time_.emplace_back(process, key);
    }
  }

  // Parses a title such as "thread 42 (python)". Also maps torchprof's extra tracks back to their threads.
  void add_thread_name(int64_t pid, const Fields& event, const Fields& args) {
    if (event.text("name") != "thread_name") return;
    const std::string_view title = args.text("name");
    const size_t open = title.find('(');
    if (title.starts_with("steps of thread ") ||
        title.find("), overlapping ranges ") != std::string_view::npos) {
      const auto tid = parse_number<int64_t>(split(title, ' ')[title.starts_with("steps") ? 3 : 1]);
      if (tid) real_tids_[{pid, id_of(event, "tid")}] = *tid;
    } else if (title.starts_with("thread ") && open != std::string_view::npos && title.ends_with(')')) {
      thread_names_[{process_of(pid), id_of(event, "tid")}] =
          valid_utf8(title.substr(open + 1, title.size() - open - 2));
    }
  }

  void add_event(SpanKind kind, int64_t pid, const Interval& time, const Fields& event, const Fields& args) {
    int64_t tid = id_of(event, "tid");
    if (const auto found = real_tids_.find({pid, tid}); found != real_tids_.end()) tid = found->second;
    const size_t position = process_of(pid);
    Process& process = profile_.processes[position];
    const auto [track, added] = tracks_.try_emplace({position, tid}, process.tracks.size());
    if (added) process.tracks.push_back({.tid = tid});
    // External ids increase as spans begin, which orders a parent and a child that have equal times. `parent`
    // holds the external id until finish().
    Span span{time, profile_.names.intern(event.text("name"), kind), number<uint32_t>(args, "External id"),
              args.integer("Sequence number").value_or(-1), number<uint32_t>(args, "Fwd thread id")};
    span.backward = span.autograd_thread != 0;
    span.inputs = inputs_.read(args);
    span.stack = python_.listed_stack(args);
    std::vector<Span>& spans = process.tracks[track->second].spans;
    const SpanPlace place{static_cast<uint32_t>(track->second), static_cast<uint32_t>(spans.size())};
    if (const auto id = number<uint32_t>(args, kStackId); id != 0)
      stack_ids_.push_back({static_cast<uint32_t>(position), place, id});
    spans.push_back(span);
    if (kind == SpanKind::kRange) add_cpu_time(position, {tid, time.start}, args);
    if (event.text("name") != "record_param_comms") return;
    if (Arguments values = collective_arguments(args); !values.empty())
      process.gpu.collectives.push_back({tid, time.start, std::move(values)});
  }

  void add_event(CallKind kind, int64_t pid, const Interval& time, const Fields& event, const Fields& args) {
    profile_.processes[pid < 0 ? 0 : process_of(pid)].gpu.calls.push_back(
        {time, name_of(event.text("name")), kind, id_of(event, "tid"), correlation_of(args),
         number<uint32_t>(args, "cbid")});
  }

  void add_event(DeviceEventKind kind, int64_t pid, const Interval& time, const Fields& event,
                 const Fields& args) {
    DeviceEvent result{time, name_of(event.text("name")), kind};
    result.device =
        static_cast<int32_t>(args.integer("device").value_or(args.integer("inDevice").value_or(pid)));
    result.context = args.integer("context").value_or(args.integer("inContext").value_or(0));
    result.stream = args.integer("stream").value_or(event.integer("tid").value_or(0));
    // With graph_lanes="all", `stream` is only the lane in which a viewer draws the event.
    result.stream = args.integer("original_stream").value_or(result.stream);
    if (result.stream < 0 || result.stream >= UINT32_MAX)
      result.stream = kind == DeviceEventKind::kSync ? -1 : 0;
    result.correlation = correlation_of(args);
    result.bytes = number<uint64_t>(args, "bytes");
    result.shape = {dimensions(args.text("grid")), dimensions(args.text("block")),
                    number<uint32_t>(args, "registers per thread"), number<uint32_t>(args, "shared memory")};
    result.graph = number<uint32_t>(args, "graph id");
    result.graph_node = parse_number<uint64_t>(args.text("graph node id")).value_or(0);
    if (const std::string_view name = args.text("captured operator"); !name.empty())
      result.captured_operator = name_of(name);
    // Kineto writes -1 if it did not see the event being recorded.
    if (const int64_t stream = args.integer("wait_on_stream").value_or(-1);
        stream >= 0 && stream < UINT32_MAX)
      result.awaited = {stream, correlation_of(args, "wait_on_cuda_event_record_corr_id")};
    profile_.processes.front().gpu.events.push_back(result);
  }

  // Device events have no host pid, so each event moves to the process that made its launch call.
  void assign_device_events() {
    std::unordered_map<uint64_t, Process*> helpers;
    for (Process& process : std::span(profile_.processes).subspan(1)) {
      for (const CudaCall& call : process.gpu.calls) helpers[call.correlation] = &process;
    }
    GpuActivity& main = profile_.processes.front().gpu;
    std::erase_if(main.events, [&](const DeviceEvent& event) {
      const auto helper = helpers.find(event.correlation);
      if (helper == helpers.end() ||
          std::ranges::binary_search(main.calls, event.correlation, {}, &CudaCall::correlation))
        return false;
      helper->second->gpu.events.push_back(event);
      return true;
    });
  }

  NameIndex name_of(std::string_view text) { return profile_.names.intern(text, SpanKind::kOperator); }

  size_t process_of(int64_t pid) {
    if (pid == part_->main_pid && !profile_.processes.empty()) return 0;
    const auto [entry, added] = positions_.try_emplace(pid, profile_.processes.size());
    if (added)
      profile_.processes.push_back({ProcessFacts{.host = part_->host, .pid = pid, .finished = true}});
    return entry->second;
  }

  Profile& profile_;
  const TracePart* part_;
  std::map<int64_t, size_t> positions_;
  std::map<Thread, size_t> tracks_;
  std::map<Thread, std::string> thread_names_;
  std::map<std::pair<int64_t, int64_t>, int64_t> real_tids_;
  InputImporter inputs_;
  PythonCalls python_;
  std::vector<StackReference> stack_ids_;  // resolved after each file, since its tables come last
  std::vector<std::pair<size_t, std::pair<int64_t, Nanos>>> without_cpu_time_;
  StepCpuTimes step_cpu_times_;
  MemoryImporter memory_;
  uint64_t untimed_ = 0;
};

}  // namespace

StepCpuTimes load_events(const std::vector<TracePart>& parts, Profile& profile) {
  Loader loader(profile, parts.front());
  for (const TracePart& part : parts) loader.load(part);
  return loader.finish();
}

}  // namespace torchprof

#include "report/write/trace/gpu_tracks.h"

#include <fmt/format.h>

#include "report/io/json.h"
#include "report/model/kineto_names.h"
#include "report/model/occupancy.h"
#include "report/write/trace/lanes.h"

namespace torchprof {
namespace {

// A stream's extra tracks use its id plus a multiple of this stride. Kineto puts syncs on the first of them.
constexpr int64_t kLaneStride = 1'000'000;

using StreamEvents = std::vector<const PlacedEvent*>;

struct DeviceRange : Interval {
  std::string prefix;
  std::optional<int64_t> id;
  size_t height = 0;  // if two ranges have the same times, the higher one is the parent
};

class GpuTracks {
 public:
  GpuTracks(const RankOutput& output, const ProcessAttribution& source, const HostTracks& host)
      : output_(output), events_(output.events), names_(output.profile.names), source_(source), host_(host) {
    int64_t max_uses = 1;
    for (const PlacedCall& placed : source.calls()) {
      max_uses = std::max(max_uses, int64_t{placed.reuse} + 1);
      id_stride_ = std::max(id_stride_, static_cast<int64_t>(placed.call->correlation) + 1);
    }
    for (const PlacedEvent& placed : source.events())
      id_stride_ = std::max(id_stride_, static_cast<int64_t>(placed.event->correlation) + 1);
    first_correlation_ = events_.reserve_correlations(max_uses * id_stride_);
  }

  void add_calls() {
    std::map<int64_t, Thread> threads;
    for (const Track& track : source_.process().tracks) {
      if (track.lane == 0) threads[track.tid] = {&track, place_of(host_.pid, track.tid)};
    }
    Lanes overhead_lanes;
    for (const PlacedCall& placed : source_.calls()) {
      const CudaCall& call = *placed.call;
      const bool overhead = call.kind == CallKind::kOverhead;
      const int64_t tid =
          overhead ? 4 * kFirstSyntheticId + static_cast<int64_t>(overhead_lanes.place_disjoint(call))
                   : call.tid;
      Thread& thread = threads[tid];
      if (thread.place.empty()) {
        const std::string name = overhead ? "CUPTI overhead" : fmt::format("thread {}", tid);
        const int64_t position = 2 * std::ssize(source_.process().tracks) + std::ssize(threads);
        thread.place = events_.add_track(host_.pid, tid, name, position);
      }
      const Interval time = thread.fit(call);
      call_starts_.push_back(time.start);
      events_.begin(prefix(kCallCategories[static_cast<size_t>(call.kind)], call.name), thread.place, time);
      if (placed.owner) events_.argument("External id", host_.external_id(*placed.owner));
      if (!overhead) events_.argument("cbid", call.callback_id);
      if (!overhead) add_correlation(call.correlation, placed.reuse);
      events_.end();
      output_.progress.advance();
    }
  }

  void add_devices() {
    std::map<int32_t, std::map<int64_t, StreamEvents>> devices;
    for (const PlacedEvent& placed : source_.events())
      devices[placed.event->device][placed.event->stream].push_back(&placed);
    for (const auto& [device, streams] : devices) {
      const std::string label = fmt::format("GPU {}", device);
      const int64_t pid = events_.add_process(device, fmt::format("{} {}", host_.title, label), label);
      for (const auto& [stream, activity] : streams) add_stream(pid, stream, activity);
    }
  }

 private:
  struct Thread {
    const Track* track = nullptr;
    std::string place;
    std::vector<Nanos> open_until;

    // Trims a call so that it nests strictly among the thread's spans and earlier calls.
    Interval fit(const CudaCall& call) {
      Interval time = track != nullptr ? fit_among_spans(*track, call) : Interval(call);
      for (; !open_until.empty() && open_until.back() < time.end; open_until.pop_back())
        time.start = std::max(time.start, open_until.back());
      open_until.push_back(time.end);
      return time;
    }
  };

  const std::string& prefix(std::string_view category, NameIndex name) {
    std::string& text = prefixes_[{category.data(), name}];
    if (text.empty()) text = event_prefix(category, names_[name].text);
    return text;
  }

  // Viewers match correlation ids across the whole file, so each process and each reuse gets its own offset.
  void add_correlation(uint64_t id, uint32_t reuse, std::string_view key = "correlation") {
    events_.argument(key, id == 0 ? 0 : first_correlation_ + reuse * id_stride_ + static_cast<int64_t>(id));
  }

  void add_stream(int64_t pid, int64_t stream, const StreamEvents& activity) {
    // Row 0 is the stream itself, odd rows hold syncs, and other even rows hold what does not nest in row 0.
    std::map<size_t, std::string> places;
    const auto place = [&](size_t row) -> const std::string& {
      std::string& text = places[row];
      if (text.empty()) {
        const std::string name = stream < 0 ? "device" : fmt::format("stream {}", stream);
        const auto lane = static_cast<int64_t>(row);
        const char* suffix = row % 2 == 1 ? ", syncs" : row > 0 ? ", overlapping" : "";
        const int64_t position = stream % kLaneStride * 100 + lane;
        text = events_.add_track(pid, stream + lane * kLaneStride, name + suffix, position);
      }
      return text;
    };
    Lanes work_lanes;
    Lanes sync_lanes;
    std::vector<size_t> rows;
    std::vector<Interval> on_stream;
    size_t last_work_row = 0;
    for (const PlacedEvent* placed : activity) {
      rows.push_back(placed->is_work() ? 2 * work_lanes.place_disjoint(*placed->event)
                                       : 2 * sync_lanes.place_disjoint(*placed->event) + 1);
      if (rows.back() == 0) on_stream.push_back(*placed->event);
      if (placed->is_work()) last_work_row = std::max(last_work_row, rows.back());
    }
    // Ranges are written first, so that a range becomes the parent of a kernel with the same times.
    Lanes range_lanes;
    for (const DeviceRange& range : find_ranges(activity)) {
      const size_t lane = range_lanes.place_nested(range, straddles_an_edge(on_stream, range) ? 1 : 0);
      events_.begin(range.prefix, place(lane == 0 ? 0 : last_work_row + 2 * lane), range);
      if (range.id) events_.argument("External id", *range.id);
      events_.end();
    }
    for (size_t i = 0; i < activity.size(); ++i) add_event(*activity[i], place(rows[i]));
  }

  // On the device, a range lasts from the start of the first work that it launched to the end of the last.
  std::vector<DeviceRange> find_ranges(const StreamEvents& activity) {
    constexpr std::string_view kCategory = "gpu_user_annotation";
    std::map<int64_t, DeviceRange> found;  // keyed by span id, or by -1 - index for a step
    for (const PlacedEvent* placed : activity) {
      if (!placed->is_work() || placed->launch == nullptr) continue;
      const auto extend = [&](int64_t key) -> DeviceRange& {
        DeviceRange& range = found.try_emplace(key, DeviceRange{*placed->event}).first->second;
        range.end = std::max(range.end, placed->event->end);
        return range;
      };
      size_t height = 0;
      for (const SpanPlace outer : source_.enclosing(*placed->launch)) {
        const Span& span = source_.process().span(outer);
        if (names_[span.name].kind != SpanKind::kRange) continue;
        DeviceRange& range = extend(host_.external_id(outer));
        range.height = std::max(range.height, ++height);
        if (!range.id) range.prefix = event_prefix(kCategory, output_.profile.exact_name(span));
        range.id = host_.external_id(outer);
      }
      if (!output_.make_steps || placed->step == nullptr) continue;
      DeviceRange& range = extend(-1 - placed->step->index);
      if (std::exchange(range.height, SIZE_MAX) == 0)
        range.prefix = event_prefix(kCategory, fmt::format("ProfilerStep#{}", placed->step->index));
    }
    std::vector<DeviceRange> ranges = values_of(found);
    std::ranges::sort(ranges, [](const DeviceRange& a, const DeviceRange& b) {
      return std::tie(a.start, b.end, b.height) < std::tie(b.start, a.end, a.height);
    });
    return ranges;
  }

  void add_event(const PlacedEvent& placed, const std::string& place) {
    const DeviceEvent& event = *placed.event;
    const PlacedCall* launch = placed.launch;
    events_.begin(prefix(kEventCategories[static_cast<size_t>(event.kind)], event.name), place, event);
    if (launch != nullptr && launch->owner) {
      const SpanPlace owner = *launch->owner;
      const Span& span = source_.process().span(owner);
      events_.argument("External id", host_.external_id(owner));
      const Arguments* values = host_.collective(launch->call->tid, span, names_[span.name]);
      if (values != nullptr && event.kind == DeviceEventKind::kKernel) events_.arguments(*values);
    }
    if (const std::optional<Maker> maker = source_.maker_of(placed))
      output_.arguments.add_origin(maker->origin());
    events_.argument("device", event.device);
    events_.argument("context", event.context);
    events_.argument("stream", event.stream);
    add_correlation(event.correlation, launch != nullptr ? launch->reuse : 0);
    add_details(event);
    if (event.awaited) {
      events_.argument("wait_on_stream", event.awaited->stream);
      add_correlation(event.awaited->correlation, launch != nullptr ? launch->reuse : 0,
                      "wait_on_cuda_event_record_corr_id");
    }
    if (placed.step != nullptr) events_.argument("step", placed.step->index);
    events_.end();
    if (launch != nullptr) {
      events_.add_flow("ac2g", call_starts_[launch - source_.calls().data()],
                       place_of(host_.pid, launch->call->tid), event.start, place);
    }
    output_.progress.advance();
  }

  void add_details(const DeviceEvent& event) {
    if (event.kind == DeviceEventKind::kSync)
      events_.argument("cuda_sync_kind", json_string(names_[event.name].text));
    if (event.kind == DeviceEventKind::kKernel && event.shape.block[0] != 0) add_shape(event);
    if (event.bytes != 0) events_.argument("bytes", static_cast<int64_t>(event.bytes));
    if (event.bytes != 0 && event.length() > Nanos()) {
      const double bandwidth = static_cast<double>(event.bytes) / static_cast<double>(event.length().count());
      events_.argument("memory bandwidth (GB/s)", fmt::format("{:.6f}", bandwidth));
    }
    if (event.graph != 0) {
      events_.argument("graph id", event.graph);
      events_.argument("graph node id", std::to_string(event.graph_node));
    }
    if (event.captured_operator)
      events_.argument("captured operator", json_string(names_[*event.captured_operator].text));
  }

  void add_shape(const DeviceEvent& event) {
    const KernelShape& shape = event.shape;
    events_.argument("queued", 0);
    events_.argument("registers per thread", shape.registers_per_thread);
    events_.argument("shared memory", shape.shared_bytes);
    events_.argument("grid", fmt::format("[{}]", fmt::join(shape.grid, ",")));
    events_.argument("block", fmt::format("[{}]", fmt::join(shape.block, ",")));
    const auto occupancy = occupancy_of(shape, source_.process().gpu.find_device(event.device));
    if (!occupancy) return;
    events_.argument("blocks per SM", fmt::format("{:.6f}", occupancy->blocks_per_multiprocessor));
    events_.argument("warps per SM", fmt::format("{:.6f}", occupancy->warps_per_multiprocessor));
    if (occupancy->estimated)
      events_.argument("est. achieved occupancy %", std::lround(100 * *occupancy->estimated));
  }

  const RankOutput& output_;
  TraceEvents& events_;
  const Names& names_;
  const ProcessAttribution& source_;
  const HostTracks& host_;
  std::map<std::pair<const char*, NameIndex>, std::string> prefixes_;
  std::vector<Nanos> call_starts_;  // the start of each call after trimming
  int64_t first_correlation_ = 0;
  int64_t id_stride_ = 0;  // one more than the largest correlation id
};

}  // namespace

void add_gpu_tracks(const RankOutput& output, const ProcessAttribution& source, const HostTracks& host) {
  GpuTracks tracks(output, source, host);
  tracks.add_calls();
  tracks.add_devices();
}

}  // namespace torchprof

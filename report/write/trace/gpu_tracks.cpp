#include "report/write/trace/gpu_tracks.h"

#include <fmt/format.h>

#include "report/io/json.h"
#include "report/model/kineto_names.h"
#include "report/model/occupancy.h"
#include "report/write/trace/lanes.h"

namespace torchprof {
namespace {

// A stream's further tracks have its id and a multiple of this. Kineto's syncs are on the first.
constexpr int64_t kLaneStride = 1'000'000;

using StreamEvents = std::vector<const PlacedEvent*>;

struct DeviceRange : Interval {
  std::string opening;
  std::optional<int64_t> id;
  size_t height = 0;  // of two with the same times, the higher is the parent
};

class GpuTracks {
 public:
  GpuTracks(TraceEvents& events, const Profile& profile, const ProcessAttribution& source,
            const HostTracks& host, SpanArguments& arguments, Progress& progress)
      : events_(events),
        profile_(profile),
        names_(profile.names),
        source_(source),
        host_(host),
        arguments_(arguments),
        progress_(progress) {
    int64_t rounds = 1;
    for (const PlacedCall& placed : source.calls()) {
      rounds = std::max(rounds, int64_t{placed.reuse} + 1);
      round_size_ = std::max(round_size_, static_cast<int64_t>(placed.call->correlation) + 1);
    }
    for (const PlacedEvent& placed : source.events())
      round_size_ = std::max(round_size_, static_cast<int64_t>(placed.event->correlation) + 1);
    first_correlation_ = events.take_correlations(rounds * round_size_);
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
          overhead ? 4 * kFirstMadeUpId + static_cast<int64_t>(overhead_lanes.place_apart(call)) : call.tid;
      Thread& thread = threads[tid];
      if (thread.place.empty()) {
        thread.place =
            events_.add_track(host_.pid, tid, overhead ? "CUPTI overhead" : fmt::format("thread {}", tid),
                              2 * std::ssize(source_.process().tracks) + std::ssize(threads));
      }
      const Interval time = thread.fit(call);
      call_starts_.push_back(time.start);
      events_.begin(opening(kCallCategories[static_cast<size_t>(call.kind)], call.name), thread.place, time);
      if (placed.owner) events_.argument("External id", host_.external_id(*placed.owner));
      if (!overhead) events_.argument("cbid", call.callback_id);
      if (!overhead) add_correlation(call.correlation, placed.reuse);
      events_.end();
      progress_.advance();
    }
  }

  void add_devices(bool make_steps) {
    std::map<int32_t, std::map<int64_t, StreamEvents>> devices;
    for (const PlacedEvent& placed : source_.events())
      devices[placed.event->device][placed.event->stream].push_back(&placed);
    for (const auto& [device, streams] : devices) {
      const std::string label = fmt::format("GPU {}", device);
      const int64_t pid = events_.add_process(device, fmt::format("{} {}", host_.title, label), label);
      for (const auto& [stream, all] : streams) add_stream(pid, stream, all, make_steps);
    }
  }

 private:
  struct Thread {
    const Track* track = nullptr;
    std::string place;
    std::vector<Nanos> open_until;

    Interval fit(const CudaCall& call) {
      Interval time = track != nullptr ? fit_among_spans(*track, call) : Interval(call);
      for (; !open_until.empty() && open_until.back() < time.end; open_until.pop_back())
        time.start = std::max(time.start, open_until.back());
      open_until.push_back(time.end);
      return time;
    }
  };

  const std::string& opening(std::string_view category, NameIndex name) {
    std::string& text = openings_[{category.data(), name}];
    if (text.empty()) text = opening_of(category, names_[name].text);
    return text;
  }

  // Viewers join on it across the whole file, so one that came round again, or is another process's too,
  // moves.
  void add_correlation(uint64_t id, uint32_t reuse) {
    events_.argument("correlation",
                     id == 0 ? 0 : first_correlation_ + reuse * round_size_ + static_cast<int64_t>(id));
  }

  void add_stream(int64_t pid, int64_t stream, const StreamEvents& all, bool make_steps) {
    // Rows: 0 for the stream, odd ones for syncs, and other even ones for what does not nest on the stream.
    std::map<size_t, std::string> places;
    const auto place = [&](size_t row) -> const std::string& {
      std::string& text = places[row];
      if (text.empty()) {
        const std::string name = stream < 0 ? "device" : fmt::format("stream {}", stream);
        const auto lane = static_cast<int64_t>(row);
        text = events_.add_track(pid, stream + lane * kLaneStride,
                                 name + (row % 2 == 1 ? ", syncs"
                                         : row > 0    ? ", overlapping"
                                                      : ""),
                                 stream % kLaneStride * 100 + lane);
      }
      return text;
    };
    Lanes work_lanes;
    Lanes sync_lanes;
    std::vector<size_t> rows;
    std::vector<Interval> on_stream;
    size_t last_work_row = 0;
    for (const PlacedEvent* placed : all) {
      rows.push_back(placed->is_work() ? 2 * work_lanes.place_apart(*placed->event)
                                       : 2 * sync_lanes.place_apart(*placed->event) + 1);
      if (rows.back() == 0) on_stream.push_back(*placed->event);
      if (placed->is_work()) last_work_row = std::max(last_work_row, rows.back());
    }
    // First, so that a range is the parent of a kernel with the same times.
    Lanes range_lanes;
    for (const DeviceRange& range : find_ranges(all, make_steps)) {
      const size_t lane = range_lanes.place_nested(range, straddles_an_edge(on_stream, range) ? 1 : 0);
      events_.begin(range.opening, place(lane == 0 ? 0 : last_work_row + 2 * lane), range);
      if (range.id) events_.argument("External id", *range.id);
      events_.end();
    }
    for (size_t i = 0; i < all.size(); ++i) add_event(*all[i], place(rows[i]));
  }

  // Each lasts from the first to the last work that was launched in it.
  std::vector<DeviceRange> find_ranges(const StreamEvents& all, bool make_steps) {
    constexpr std::string_view kCategory = "gpu_user_annotation";
    std::map<int64_t, DeviceRange> found;  // by a span's id, or by less than 0 for a step
    for (const PlacedEvent* placed : all) {
      if (!placed->is_work() || placed->launch == nullptr) continue;
      const auto extend = [&](int64_t key) -> DeviceRange& {
        DeviceRange& range = found.try_emplace(key, DeviceRange{*placed->event}).first->second;
        range.end = std::max(range.end, placed->event->end);
        return range;
      };
      size_t height = 0;
      for (const SpanPlace around : source_.enclosing(*placed->launch)) {
        const Span& span = source_.process().span(around);
        if (names_[span.name].kind != SpanKind::kRange) continue;
        DeviceRange& range = extend(host_.external_id(around));
        range.height = std::max(range.height, ++height);
        if (!range.id) range.opening = opening_of(kCategory, profile_.exact_name(span));
        range.id = host_.external_id(around);
      }
      if (!make_steps || placed->step == nullptr) continue;
      DeviceRange& range = extend(-1 - placed->step->index);
      if (std::exchange(range.height, SIZE_MAX) == 0)
        range.opening = opening_of(kCategory, fmt::format("ProfilerStep#{}", placed->step->index));
    }
    std::vector<DeviceRange> ranges;
    ranges.reserve(found.size());
    for (auto& [key, range] : found) ranges.push_back(std::move(range));
    std::ranges::sort(ranges, [](const DeviceRange& a, const DeviceRange& b) {
      return std::tie(a.start, b.end, b.height) < std::tie(b.start, a.end, a.height);
    });
    return ranges;
  }

  void add_event(const PlacedEvent& placed, const std::string& place) {
    const DeviceEvent& event = *placed.event;
    const PlacedCall* launch = placed.launch;
    events_.begin(opening(kEventCategories[static_cast<size_t>(event.kind)], event.name), place, event);
    if (launch != nullptr && launch->owner) {
      const SpanPlace owner = *launch->owner;
      const Span& span = source_.process().span(owner);
      events_.argument("External id", host_.external_id(owner));
      arguments_.add_origin(source_.origin(owner));
      const Arguments* values = host_.collective(launch->call->tid, span, names_[span.name]);
      if (values != nullptr && event.kind == DeviceEventKind::kKernel) events_.arguments(*values);
    }
    events_.argument("device", event.device);
    events_.argument("context", event.context);
    events_.argument("stream", event.stream);
    add_correlation(event.correlation, launch != nullptr ? launch->reuse : 0);
    add_details(event);
    if (placed.step != nullptr) events_.argument("step", placed.step->index);
    events_.end();
    if (launch != nullptr) {
      events_.add_flow("ac2g", call_starts_[launch - source_.calls().data()],
                       place_of(host_.pid, launch->call->tid), event.start, place);
    }
    progress_.advance();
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
    const auto occupancy = occupancy_of(shape, find_device(source_.process().gpu, event.device));
    if (!occupancy) return;
    events_.argument("blocks per SM", fmt::format("{:.6f}", occupancy->blocks_per_multiprocessor));
    events_.argument("warps per SM", fmt::format("{:.6f}", occupancy->warps_per_multiprocessor));
    if (occupancy->estimated)
      events_.argument("est. achieved occupancy %", std::lround(100 * *occupancy->estimated));
  }

  TraceEvents& events_;
  const Profile& profile_;
  const Names& names_;
  const ProcessAttribution& source_;
  const HostTracks& host_;
  SpanArguments& arguments_;
  Progress& progress_;
  std::map<std::pair<const char*, NameIndex>, std::string> openings_;
  std::vector<Nanos> call_starts_;  // as written
  int64_t first_correlation_ = 0;
  int64_t round_size_ = 0;
};

}  // namespace

void add_gpu_tracks(TraceEvents& events, const Profile& profile, const ProcessAttribution& source,
                    const HostTracks& host, SpanArguments& arguments, bool make_steps, Progress& progress) {
  GpuTracks tracks(events, profile, source, host, arguments, progress);
  tracks.add_calls();
  tracks.add_devices(make_steps);
}

}  // namespace torchprof

#include "report/pipeline/timeline.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <unordered_map>

#include "report/io/readable.h"
#include "report/model/kernel_names.h"
#include "report/pipeline/code_rows.h"

namespace torchprof {
namespace {

// Limits on a view's unmerged slices. All ranks' views stay in memory, so the ranks also share a total.
constexpr size_t kMaxSlices = 16'000;
constexpr size_t kMaxSlicesOfAllRanks = 128'000;
constexpr size_t kMinSlices = 1'000;
constexpr size_t kMaxViews = 6;
constexpr size_t kMaxRows = 64;
constexpr size_t kMaxDepth = 40;
constexpr size_t kMaxCharacters = 400;

bool overlaps_view(const Interval& a, const Interval& b) {
  return a.start < b.end && (a.end > b.start || a.start >= b.start);
}

bool encloses(const Interval& outer, const Interval& inner) {
  return outer.start <= inner.start && inner.end <= outer.end;
}

std::string shapes_of(const Inputs& inputs) {
  std::vector<std::string> parts;
  for (const Input& input : inputs) {
    for (const TensorShape& tensor : input.tensors) {
      const std::string_view dtype = std::string_view(tensor.dtype).substr(tensor.dtype.rfind(':') + 1);
      parts.push_back(fmt::format("{}[{}]", dtype, fmt::join(tensor.sizes, "\u00d7")));
    }
  }
  return fmt::to_string(fmt::join(parts, ", "));
}

std::string describe_event_size(const DeviceEvent& event) {
  if (event.bytes > 0) return readable_bytes(static_cast<double>(event.bytes));
  if (event.shape.grid[0] == 0) return {};
  return fmt::format("grid {}, block {}", fmt::join(event.shape.grid, "\u00d7"),
                     fmt::join(event.shape.block, "\u00d7"));
}

// Something that may become a slice. It is a span if all the pointers are null.
struct SliceCandidate : Interval {
  SpanPlace place;
  const PlacedCall* call = nullptr;
  const PlacedEvent* event = nullptr;
  const CodeSlice* code = nullptr;
};

struct PendingRow {
  TimelineRow row;
  const ProcessAttribution* source = nullptr;
  std::vector<SliceCandidate> candidates;
};

TimelineRow thread_row(const Process& process, bool main, int64_t tid, const std::string& name) {
  const bool first = tid == process.pid;
  TimelineRow row{main ? TimelineRow::Kind::kThread : TimelineRow::Kind::kWorker, process.pid, tid};
  if (main) {
    row.title = first ? "Main thread" : fmt::format("Thread {}", tid);
  } else {
    row.title = fmt::format("Worker {}", process.pid) + (first ? "" : fmt::format(", thread {}", tid));
  }
  row.subtitle = readable_name(name);
  return row;
}

void add_rows(const ProcessAttribution& source, bool main, const Interval& extent,
              std::vector<PendingRow>& rows) {
  const Process& process = source.process();
  std::map<std::tuple<bool, int64_t, uint32_t>, PendingRow> threads;
  const auto thread = [&](int64_t tid, uint32_t lane, const std::string& name) -> PendingRow& {
    const auto [entry, added] = threads.try_emplace({tid != process.pid, tid, lane});
    if (added)
      entry->second = {thread_row(process, main, tid, lane > 0 ? "overlapping spans" : name), &source};
    return entry->second;
  };
  for (uint32_t t = 0; t < process.tracks.size(); ++t) {
    const Track& track = process.tracks[t];
    PendingRow& pending = thread(track.tid, track.lane, track.name);
    for (uint32_t i = 0; i < track.spans.size() && track.spans[i].start < extent.end; ++i) {
      if (overlaps_view(track.spans[i], extent)) pending.candidates.push_back({track.spans[i], {t, i}});
    }
  }
  for (const PlacedCall& placed : source.calls()) {
    if (overlaps_view(*placed.call, extent))
      thread(placed.call->tid, 0, {}).candidates.push_back({*placed.call, {}, &placed});
  }
  std::map<std::pair<int32_t, int64_t>, PendingRow> streams;
  for (const PlacedEvent& placed : source.events()) {
    // A sync event is not device work, and the host's wait is already shown on the host thread.
    const DeviceEvent& event = *placed.event;
    if (!placed.is_work() || !overlaps_view(event, extent)) continue;
    const auto [entry, added] = streams.try_emplace({event.device, event.stream});
    if (added) {
      entry->second = {{TimelineRow::Kind::kStream, process.pid, event.stream,
                        fmt::format("GPU {}", event.device), fmt::format("stream {}", event.stream)},
                       &source};
    }
    entry->second.candidates.push_back({event, {}, nullptr, &placed});
  }
  for (auto& [key, pending] : threads) {
    if (!pending.candidates.empty()) rows.push_back(std::move(pending));
  }
  for (auto& [key, pending] : streams) rows.push_back(std::move(pending));
}

// Returns the length up to which slices are merged so that `max_slices` remain. Negative if all slices fit.
Nanos longest_to_merge(const std::vector<PendingRow>& rows, size_t max_slices) {
  std::vector<Nanos> lengths;
  for (const PendingRow& pending : rows) {
    for (const SliceCandidate& candidate : pending.candidates) lengths.push_back(candidate.length());
  }
  if (lengths.size() <= max_slices) return Nanos(-1);
  std::ranges::nth_element(lengths, lengths.begin() + static_cast<ptrdiff_t>(max_slices), std::greater());
  return lengths[max_slices];
}

class TimelineBuilder {
 public:
  TimelineBuilder(const Profile& profile, const Attribution& attribution,
                  const std::vector<Finding>& findings)
      : profile_(profile), attribution_(attribution), findings_(findings), short_names_(profile.names) {
    const auto ranks = static_cast<size_t>(std::max({profile.world_size.value_or(1), profile.rank + 1, 1}));
    max_slices_ = std::clamp(kMaxSlicesOfAllRanks / ranks, kMinSlices, kMaxSlices);
    text({});
  }

  [[nodiscard]] size_t max_slices() const { return max_slices_; }
  Timeline& timeline() { return timeline_; }

  void add_view(const char* purpose, const Interval& time, std::optional<int64_t> step,
                std::vector<CodeRow> code = {}) {
    TimelineView view{purpose, step, time, time};
    for (const ProcessAttribution& source : attribution_) {
      for (const PlacedEvent& placed : source.events()) {
        if (placed.is_work() && time.contains(placed.launched()))
          view.extent = hull(view.extent, *placed.event);
      }
    }
    if (view.extent.length() <= Nanos()) return;
    view.recorded = intersect(profile_.main().windows, {view.extent});
    std::vector<PendingRow> rows;
    for (const ProcessAttribution& source : attribution_)
      add_rows(source, &source == attribution_.data(), view.extent, rows);
    if (rows.empty()) return;
    std::ranges::move(code_rows(profile_, attribution_.front(), view.extent), std::back_inserter(code));
    for (const CodeRow& row : code) {
      rows.push_back({row.row, attribution_.data(), transformed(row.slices, [](const CodeSlice& slice) {
                        return SliceCandidate{slice, {}, nullptr, nullptr, &slice};
                      })});
    }
    view.rows_left_out = static_cast<int64_t>(keep_busiest(rows));
    std::ranges::stable_sort(rows, {}, [](const PendingRow& pending) { return pending.row.kind; });
    view.longest_shortened = longest_to_merge(rows, max_slices_);
    // A gap longer than `pause` separates two merged slices. The threshold bounds the number of such gaps.
    const Nanos pause = view.extent.length() / static_cast<int64_t>(max_slices_ / 4 / rows.size());
    for (PendingRow& pending : rows) {
      fill_row(pending, pause, view);
      view.rows.push_back(std::move(pending.row));
    }
    timeline_.views.push_back(std::move(view));
  }

 private:
  // Keeps the first row and the busiest others, up to kMaxRows. Returns the number of rows dropped.
  static size_t keep_busiest(std::vector<PendingRow>& rows) {
    if (rows.size() <= kMaxRows) return 0;
    std::vector<PendingRow*> order;
    for (size_t i = 1; i < rows.size(); ++i) order.push_back(&rows[i]);
    std::ranges::stable_sort(order, std::greater(),
                             [](const auto* pending) { return pending->candidates.size(); });
    for (size_t i = kMaxRows - 1; i < order.size(); ++i) order[i]->candidates.clear();
    return std::erase_if(rows, [](const PendingRow& pending) { return pending.candidates.empty(); });
  }

  [[nodiscard]] bool contains_finding(const TimelineRow& row, const Interval& time) const {
    return std::ranges::any_of(findings_, [&](const Finding& finding) {
      return finding.location && finding.location->pid == row.pid && encloses(time, finding.location->time);
    });
  }

  void fill_row(PendingRow& pending, Nanos pause, TimelineView& view) {
    std::ranges::stable_sort(pending.candidates, {}, [](const SliceCandidate& candidate) {
      return std::pair(candidate.start, -candidate.end);
    });
    std::vector<Slice>& slices = pending.row.slices;
    std::vector<Nanos> open;  // the end times of the enclosing slices
    Nanos merged_until = Nanos::min();
    const SliceCandidate* longest = nullptr;  // the longest member of the current merged slice
    for (const SliceCandidate& candidate : pending.candidates) {
      // Nest by midpoint: CUDA calls and kernels use other clocks, and may extend slightly past a parent.
      const Nanos middle = candidate.middle();
      while (!open.empty() && open.back() <= middle) open.pop_back();
      const auto depth = static_cast<uint8_t>(open.size());
      if (depth == kMaxDepth) {
        ++view.too_deep;
      } else if (candidate.length() > view.longest_shortened || contains_finding(pending.row, candidate)) {
        slices.push_back(describe(*pending.source, candidate, view));
        slices.back().depth = depth;
        open.push_back(candidate.end);
      } else if (++view.shortened; middle >= merged_until) {
        if (slices.empty() || slices.back().kind != SliceKind::kMerged || slices.back().depth != depth ||
            candidate.start - slices.back().end > pause) {
          slices.push_back({candidate, SliceKind::kMerged, depth});
          slices.back().more = static_cast<uint32_t>(view.merges.size());
          view.merges.emplace_back();
          longest = nullptr;
        }
        if (longest == nullptr || candidate.length() > longest->length()) {
          longest = &candidate;
          slices.back().name = name_of(*pending.source, candidate);
        }
        slices.back().end = merged_until = candidate.end;
        ++view.merges.back().count;
        view.merges.back().total += candidate.length();
      }
    }
  }

  Slice describe(const ProcessAttribution& source, const SliceCandidate& candidate, TimelineView& view) {
    Slice slice{candidate};
    slice.name = name_of(source, candidate);
    if (candidate.code != nullptr) {
      slice.kind = candidate.code->kind;
      slice.module = text(candidate.code->module);
    } else if (candidate.event != nullptr) {
      describe_work(source, *candidate.event, slice, view);
    } else if (candidate.call != nullptr) {
      slice.kind = SliceKind::kCall;
      if (candidate.call->owner) add_origin(source, *candidate.call->owner, slice);
    } else {
      const Span& span = source.process().span(candidate.place);
      slice.kind = source.origin(candidate.place).backward ? SliceKind::kBackward : SliceKind::kOperator;
      if (profile_.names[span.name].kind == SpanKind::kRange) slice.kind = SliceKind::kRange;
      slice.unfinished = span.unfinished;
      add_origin(source, candidate.place, slice);
    }
    return slice;
  }

  void describe_work(const ProcessAttribution& source, const PlacedEvent& placed, Slice& slice,
                     TimelineView& view) {
    const std::string& name = profile_.names[placed.event->name].text;
    slice.kind = placed.event->communicates ? SliceKind::kCommunication : SliceKind::kKernel;
    if (placed.event->kind != DeviceEventKind::kKernel) slice.kind = SliceKind::kCopy;
    SliceLaunch launch{
        .full_name = text(name), .size = text(describe_event_size(*placed.event)), .time = placed.launched()};
    if (placed.owner) launch.owner = text(profile_.names[*placed.owner].text);
    if (placed.launch != nullptr) {
      launch.call = text(profile_.names[placed.launch->call->name].text);
      launch.tid = placed.launch->call->tid;
    }
    if (const std::optional<Maker> maker = source.maker_of(placed))
      add_origin(*maker->source, maker->place, slice);
    // Without its capture, a graph's kernel has only the operator that replayed the graph.
    if (placed.event->graph != 0 && !placed.event->captured_call) slice.shapes = TextIndex::kNone;
    slice.more = static_cast<uint32_t>(view.launches.size());
    view.launches.push_back(launch);
  }

  void add_origin(const ProcessAttribution& source, SpanPlace place, Slice& slice) {
    const Stacks& stacks = profile_.stacks;
    const Origin& origin = source.origin(place);
    if (const InputsIndex inputs = source.process().span(place).inputs; inputs != InputsIndex::kNone) {
      const auto [known, added] = shape_texts_.try_emplace(inputs);
      if (added) known->second = text(shapes_of(profile_.inputs[inputs]));
      slice.shapes = known->second;
    }
    if (const FrameIndex frame = stacks.users_frame(origin.stack); frame != FrameIndex::kNone) {
      const FrameIndex own = stacks.own_frame(origin.stack);
      const auto [known, added] = line_texts_.try_emplace({own, frame});
      if (added)
        known->second = text(readable_frame(stacks[own]) +
                             (own == frame ? "" : ", inside " + readable_frame(stacks[frame])));
      slice.line = known->second;
    }
    if (origin.module != ModuleIndex::kNone) {
      const Module& module = stacks[origin.module];
      slice.module =
          text(module.path.empty() ? module.model : fmt::format("{} ({})", module.path, module.type));
    }
  }

  TextIndex name_of(const ProcessAttribution& source, const SliceCandidate& candidate) {
    if (candidate.code != nullptr) return text(candidate.code->name);
    if (candidate.call != nullptr) return text(profile_.names[candidate.call->call->name].text);
    if (candidate.event == nullptr)
      return text(profile_.names[source.process().span(candidate.place).name].text);
    const DeviceEvent& event = *candidate.event->event;
    const std::string& name = profile_.names[event.name].text;
    TextIndex& known = short_names_[event.name];
    if (known == TextIndex::kNone)
      known = text(event.kind == DeviceEventKind::kKernel ? short_kernel_name(name) : name);
    return known;
  }

  TextIndex text(const std::string& content) {
    const auto [entry, added] = texts_.try_emplace(content, static_cast<TextIndex>(texts_.size()));
    if (added) timeline_.texts.push_back(readable_name(content, kMaxCharacters));
    return entry->second;
  }

  const Profile& profile_;
  const Attribution& attribution_;
  const std::vector<Finding>& findings_;
  size_t max_slices_ = 0;
  Timeline timeline_;
  std::unordered_map<std::string, TextIndex> texts_;
  PerName<TextIndex> short_names_;
  std::unordered_map<InputsIndex, TextIndex> shape_texts_;
  std::map<std::pair<FrameIndex, FrameIndex>, TextIndex> line_texts_;
};

// Returns the longest window, narrowed to the middle `max_slices` spans of its busiest thread if necessary.
Interval busiest_interval(const Process& process, size_t max_slices) {
  const Interval window = std::ranges::max(process.windows, {}, &Interval::length);
  Interval stretch = window;
  auto busiest = static_cast<ptrdiff_t>(max_slices);
  const ptrdiff_t half = busiest / 2;
  for (const Track& track : process.tracks) {
    const auto first = std::ranges::lower_bound(track.spans, window.start, {}, &Span::start);
    const ptrdiff_t count = std::ranges::lower_bound(track.spans, window.end, {}, &Span::start) - first;
    if (count <= busiest) continue;
    busiest = count;
    stretch = {first[count / 2 - half].start, first[count / 2 + half].start};
  }
  return stretch;
}

void add_finding_view(const Profile& profile, const Finding& finding, TimelineBuilder& builder) {
  const auto step = std::ranges::find_if(profile.loop.steps, [&](const Step& each) {
    return profile.recorded(each) &&
           (finding.location ? encloses(each, finding.location->time) : finding.step == each.index);
  });
  if (step != profile.loop.steps.end()) {
    builder.add_view("finding", *step, step->index);
  } else if (finding.location) {
    const Interval& time = finding.location->time;
    const Nanos margin = std::max<Nanos>(time.length() / 10, std::chrono::milliseconds(1));
    builder.add_view("finding", {time.start - margin, time.end + margin}, std::nullopt);
  }
}

}  // namespace

std::optional<size_t> Timeline::view_of(const Finding& finding) const {
  const auto first_that = [&](auto suits) {
    const auto found = std::ranges::find_if(views, suits);
    return found == views.end() ? std::nullopt : std::optional(static_cast<size_t>(found - views.begin()));
  };
  if (!finding.location)
    return first_that([&](const TimelineView& view) { return view.step && view.step == finding.step; });
  const Interval& time = finding.location->time;
  if (const auto own = first_that([&](const TimelineView& view) { return encloses(view.time, time); }))
    return own;
  return first_that([&](const TimelineView& view) {
    const Nanos shared = std::min(view.extent.end, time.end) - std::max(view.extent.start, time.start);
    return 2 * shared >= time.length();
  });
}

std::shared_ptr<Timeline> build_timeline(const Profile& profile, const Attribution& attribution,
                                         const Replay& replay, const RankSummary& rank) {
  TimelineBuilder builder(profile, attribution, rank.findings);
  Timeline& timeline = builder.timeline();
  if (rank.loop && rank.loop->shown_step) {
    const Step& typical = *rank.loop->shown_step;
    builder.add_view("typical", typical, typical.index, critical_path_rows(replay, typical));
    if (const auto& slowest = rank.loop->slowest_recorded_step; slowest && slowest->index != typical.index)
      builder.add_view("slowest", *slowest, slowest->index);
  } else if (!profile.main().windows.empty()) {
    builder.add_view("stretch", busiest_interval(profile.main(), builder.max_slices() / 2), std::nullopt);
  }
  for (const Finding& finding : rank.findings) {
    if (timeline.views.size() < kMaxViews && !timeline.view_of(finding))
      add_finding_view(profile, finding, builder);
  }
  return timeline.views.empty() ? nullptr : std::make_shared<Timeline>(std::move(timeline));
}

}  // namespace torchprof

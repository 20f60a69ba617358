#include "report/analyse/host/operators.h"

#include "report/attribute/gpu_steps.h"

namespace torchprof {
namespace {

void add_cpu_time(const Process& process, const Track& track, const Span& range, OperatorTotals& row) {
  const auto found = process.cpu_times.find({track.tid, range.start});
  if (found == process.cpu_times.end()) return;
  const Nanos on_cpu = std::min(found->second, range.length());
  row.on_cpu = row.on_cpu.value_or(Nanos()) + on_cpu;
  row.waiting = row.waiting.value_or(Nanos()) + range.length() - on_cpu;
}

bool has_row(const Name& name, RowsBy rows_by) {
  return rows_by == RowsBy::kName || name.kind == SpanKind::kOperator;
}

class OperatorTotaller {
 public:
  OperatorTotaller(const Profile& profile, const IntervalSet& typical_steps, RowsBy rows_by)
      : profile_(profile),
        typical_steps_(typical_steps),
        gpu_steps_(profile, typical_steps),
        rows_by_(rows_by) {
    for (const Name& name : profile.names) entries_.push_back({{name}});
  }

  void add_track(const ProcessSelection& part, uint32_t track_index) {
    const Track& track = part.process().tracks[track_index];
    const IntervalSet& steps = part.process().own_part_of(typical_steps_);
    std::vector<std::pair<uint32_t, Entry*>> open;  // the enclosing spans' positions, and their rows if any
    const auto leave_until = [&](uint32_t parent) {
      for (; !open.empty() && open.back().first != parent; open.pop_back()) {
        if (open.back().second != nullptr) --open.back().second->open_calls;
      }
    };
    for (uint32_t i = 0; i < track.spans.size(); ++i) {
      const Span& span = track.spans[i];
      leave_until(span.parent);
      Entry* parent = open.empty() ? nullptr : open.back().second;
      const bool held = part.holds(SpanPlace{track_index, i});
      Entry* entry = open.emplace_back(i, held ? find(span.name, span.inputs) : nullptr).second;
      if (!held) continue;
      const Nanos length = part.length(span);
      const Nanos in_steps = length_within(steps, span);
      if (parent != nullptr) {
        parent->row.self -= length;
        parent->row.self_in_steps -= in_steps;
      }
      if (entry == nullptr) continue;
      OperatorTotals& row = entry->row;
      ++(part.holds_start(span) ? row.count : entry->begun_earlier);
      row.count_in_steps += begins_in(steps, span) ? 1 : 0;
      row.self += length;
      row.self_in_steps += in_steps;
      if (entry->open_calls++ > 0) continue;
      row.total += length;
      if (!span.cut && row.name.kind == SpanKind::kRange) add_cpu_time(part.process(), track, span, row);
    }
    leave_until(kNoParent);
  }

  void add_work(const ProcessSelection& part, const PlacedEvent& placed) {
    const Nanos length = placed.event->length();
    const auto include_in = [&](Entry* entry) {
      if (entry != nullptr && std::exchange(entry->latest_work, &placed) != &placed)
        entry->row.device.inclusive += length;
    };
    const auto entry_at = [&](SpanPlace place) {
      const Span& span = part.process().span(place);
      return find(span.name, span.inputs);
    };
    Entry* owner = nullptr;
    if (const ProcessAttribution* captures = part.source().graph_captures(); placed.event->captured_call) {
      for (SpanPlace place = *placed.event->captured_call; place.span != kNoParent;
           place.span = captures->process().span(place).parent) {
        const Span& span = captures->process().span(place);
        include_in(find(span.name, span.inputs));
        if (place == placed.event->captured_call) owner = find(span.name, span.inputs);
      }
    } else if (placed.event->captured_operator) {
      owner = find(*placed.event->captured_operator, InputsIndex::kNone);
    } else if (const std::optional<SpanPlace> launcher = placed.launcher()) {
      owner = entry_at(*launcher);
    }
    include_in(owner);
    if (owner == nullptr) {
      unowned_ = unowned_.value_or(Nanos()) + length;
    } else {
      owner->row.device.own += length;
      if (gpu_steps_.is_typical(placed.step)) owner->row.device.own_in_steps += length;
    }
    if (placed.launch == nullptr) return;
    for (const SpanPlace place : part.source().enclosing(*placed.launch)) {
      if (part.is_in_range(place)) include_in(entry_at(place));
    }
  }

  OperatorTable finish() {
    OperatorTable table{.unowned_device_time = unowned_};
    for (Entry& entry : entries_) {
      if (entry.row.count == 0) entry.row.count = entry.begun_earlier;
      if (entry.row.count > 0) table.rows.push_back(entry.row);
    }
    std::ranges::sort(table.rows, [](const OperatorTotals& a, const OperatorTotals& b) {
      return std::tie(b.self, a.name.text) < std::tie(a.self, b.name.text);
    });
    for (const Entry& entry : entries_) {
      if (entry.row.count == 0 && entry.latest_work != nullptr) table.rows.push_back(entry.row);
    }
    return table;
  }

 private:
  struct Entry {
    OperatorTotals row;
    uint64_t begun_earlier = 0;
    // These two keep a recursive call from adding its host time and its device time twice.
    uint32_t open_calls = 0;
    const PlacedEvent* latest_work = nullptr;
  };

  // Returns null for a name that has no row.
  Entry* find(NameIndex name, InputsIndex inputs) {
    Entry* without_shapes = &entries_[static_cast<size_t>(name)];
    if (rows_by_ == RowsBy::kName) return without_shapes;
    if (!has_row(profile_.names[name], rows_by_)) return nullptr;
    Entry*& entry = by_inputs_[static_cast<uint64_t>(name) << 32 | static_cast<uint32_t>(inputs)];
    if (entry != nullptr) return entry;
    // Inputs that differ only in their scalars share a row.
    const std::string shapes = describe_inputs(profile_.inputs[inputs]);
    Entry*& shared = by_shapes_[{name, shapes}];
    if (shared == nullptr)
      shared =
          shapes.empty() ? without_shapes : &entries_.emplace_back(Entry{{profile_.names[name], shapes}});
    return entry = shared;
  }

  const Profile& profile_;
  const IntervalSet& typical_steps_;
  GpuSteps gpu_steps_;
  RowsBy rows_by_;
  std::deque<Entry> entries_;  // one for each name, followed by those with shapes
  std::unordered_map<uint64_t, Entry*> by_inputs_;
  std::map<std::pair<NameIndex, std::string>, Entry*> by_shapes_;
  std::optional<Nanos> unowned_;
};

}  // namespace

OperatorTable total_operators(const Selection& selection, const IntervalSet& typical_steps, RowsBy rows_by) {
  OperatorTotaller totaller(selection.profile, typical_steps, rows_by);
  for (const ProcessSelection& part : selection.processes) {
    for (uint32_t track = 0; track < part.process().tracks.size(); ++track) totaller.add_track(part, track);
    if (selection.has_gpu_data)
      part.each_work([&](const PlacedEvent& placed) { totaller.add_work(part, placed); });
  }
  return totaller.finish();
}

Nanos time_in_spans(const Selection& selection, RowsBy rows_by) {
  Nanos total{};
  for (const ProcessSelection& part : selection.processes) {
    std::map<int64_t, std::vector<Interval>> by_thread;  // a thread's lanes share its time
    for (uint32_t t = 0; t < part.process().tracks.size(); ++t) {
      const Track& track = part.process().tracks[t];
      Nanos covered_until = Nanos::min();
      for (uint32_t i = 0; i < track.spans.size(); ++i) {
        const Span& span = track.spans[i];
        if (span.end <= covered_until || !has_row(selection.profile.names[span.name], rows_by) ||
            !part.holds(SpanPlace{t, i}))
          continue;
        by_thread[track.tid].push_back(span);
        covered_until = span.end;
      }
    }
    for (auto& [tid, time] : by_thread) total += total_length(intersect(unite(std::move(time)), part.time()));
  }
  return total;
}

}  // namespace torchprof

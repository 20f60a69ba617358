#include "report/steps/replay_markers.h"

#include "collector/schedule/step_finder.h"

namespace torchprof {
namespace {

// A trace often covers little of a run, so a repeating range may be just a layer or a periodic task. Such a
// range counts as the step only with this many calls, which must contain this share of the operators.
constexpr size_t kMinRepeatedCalls = 3;
constexpr double kMinRepeatedShare = 0.5;

// StepFinder counts in ticks, where 0 means unknown. A tick here is a nanosecond, offset so that none is 0.
constexpr uint64_t kTickOffset = uint64_t{1} << 63;
Ticks to_ticks(Nanos time) { return Ticks{static_cast<uint64_t>(time.count()) + kTickOffset}; }
Nanos to_time(Ticks ticks) { return Nanos(ticks - Ticks{kTickOffset}); }

// The begin or the end of a span.
struct TimedEdge {
  Ticks time{};
  bool begins = false;
  SpanEdge mark;
};

// Appends the track's edges in time order. `thread` is the track's index.
void add_edges(const Track& track, ThreadId thread, const Names& names, const PerName<uint8_t>& roles,
               std::vector<TimedEdge>& edges) {
  std::vector<std::pair<const Span*, SpanEdge>> open;
  const auto end_until = [&](Nanos time) {
    for (; !open.empty() && open.back().first->end <= time; open.pop_back()) {
      SpanEdge& mark = open.back().second;
      mark.end = to_ticks(open.back().first->end);
      edges.push_back({mark.end, false, mark});
    }
  };
  const auto is_optimizer = [](const auto& entry) {
    return entry.second.role.known_name() == KnownName::kOptimizer;
  };
  for (const Span& span : track.spans) {
    const NameRole role(roles[span.name]);
    if (names[span.name].kind != SpanKind::kRange && !role.marks_step()) continue;
    end_until(span.start);
    // A wrapping optimizer nests one optimizer range inside another, and only the outer range counts.
    if (role.known_name() == KnownName::kOptimizer && std::ranges::any_of(open, is_optimizer)) continue;
    const auto name = static_cast<uint32_t>(span.name) + 1;  // StepFinder takes name 0 to mean no name
    const SpanEdge mark{.role = role,
                        .name = NameId{name},
                        .thread = thread,
                        .begin = to_ticks(span.start),
                        .depth = static_cast<uint32_t>(open.size()),
                        .optimizer = name};
    edges.push_back({mark.begin, true, mark});
    open.emplace_back(&span, mark);
  }
  end_until(Nanos::max());
}

class StepCollector final : public StepSink {
 public:
  StepCollector(const Process& process, bool named) : process_(process), finder_(*this, named) {}

  StepFinder& finder() { return finder_; }

  void step_begins(Ticks /*begin*/) override {}
  void step_ended(const OpenStep& step, Ticks end, bool /*has_totals*/) override {
    if (std::exchange(numbering_, finder_.position().numbering) != finder_.position().numbering)
      steps_.clear();
    const int64_t tid = process_.tracks[static_cast<size_t>(step.thread)].tid;
    Step found{{to_time(step.begin), to_time(end)}, step.index, tid};
    // A step that reaches across a gap between two windows may really be many steps.
    found.start_known = step.begin != Ticks{} && covers(process_.windows, found);
    if (!found.start_known) found.start = found.end;
    steps_[step.index] = found;
  }

  [[nodiscard]] Loop loop(const Names& names) const {
    const StepPosition& position = finder_.position();
    if (steps_.empty() || numbering_ != position.numbering) return {};
    Loop loop{position.source, names[NameIndex{static_cast<uint32_t>(position.marker) - 1}].text};
    for (const auto& [index, step] : steps_) loop.steps.push_back(step);
    return loop;
  }

 private:
  const Process& process_;
  uint32_t numbering_ = 0;
  std::map<int64_t, Step> steps_;
  StepFinder finder_;
};

bool holds_most_operators(const Loop& loop, const Process& process, const Names& names) {
  const IntervalSet steps = unite({loop.steps.begin(), loop.steps.end()});
  double all = 0;
  double inside = 0;
  for (const Track& track : process.tracks) {
    for (const Span* span : outermost_operators(track, names)) {
      ++all;
      inside += begins_in(steps, *span) ? 1 : 0;
    }
  }
  return inside >= kMinRepeatedShare * all;
}

}  // namespace

Loop replay_markers(const Process& process, const Names& names, const std::string& marker) {
  const Markers markers{.step = marker};
  const PerName<uint8_t> roles(
      names, [&](const Name& name) { return markers.role_of(name.text, name.kind).bits(); });
  std::vector<TimedEdge> edges;
  for (uint32_t i = 0; i < process.tracks.size(); ++i)
    add_edges(process.tracks[i], ThreadId{i}, names, roles, edges);
  std::ranges::stable_sort(edges, {}, &TimedEdge::time);

  StepCollector collector(process, !marker.empty());
  for (const TimedEdge& edge : edges) {
    if (edge.begins) {
      collector.finder().begin(edge.mark);
    } else {
      collector.finder().end(edge.mark);
    }
  }
  Loop loop = collector.loop(names);
  const bool is_guess = loop.source == StepSource::kRepeatedRange;
  if (is_guess && (loop.steps.size() < kMinRepeatedCalls || !holds_most_operators(loop, process, names)))
    return {};
  return loop;
}

}  // namespace torchprof

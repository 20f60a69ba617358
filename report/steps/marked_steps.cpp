#include "report/steps/marked_steps.h"

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/steps/complete_steps.h"

namespace torchprof {
namespace {

struct Mark : Interval {
  NameIndex name{};
  int64_t tid = 0;
};

// In time order.
std::vector<Mark> find_marks(const Profile& profile, KnownName known_name) {
  std::vector<Mark> marks;
  for (const Track& track : profile.main().tracks) {
    for (const Span& span : track.spans) {
      const Name& name = profile.names[span.name];
      if (name.kind == SpanKind::kRange && known_name_of(name.text) == known_name)
        marks.push_back({span, span.name, track.tid});
    }
  }
  std::ranges::sort(marks, {}, &Mark::start);
  return marks;
}

bool has_operators(const Profile& profile, const Interval& time) {
  return std::ranges::any_of(profile.main().tracks, [&](const Track& track) {
    auto span = std::ranges::lower_bound(track.spans, time.start, {}, &Span::start);
    for (; span != track.spans.end() && span->start < time.end; ++span) {
      if (profile.names[span->name].kind == SpanKind::kOperator) return true;
    }
    return false;
  });
}

// The profiler opens one more step after the last, and closes it as it stops. Steps that only replay a graph
// have no operators either.
bool is_stub(const Profile& profile, const Interval& step, const Interval& before) {
  return !has_operators(profile, step) &&
         (has_operators(profile, before) || step.length() * 10 < before.length());
}

Loop from_profiler_steps(const Profile& profile, const std::vector<Mark>& marks) {
  Loop loop{.source = StepSource::kProfilerStep};
  for (const Mark& mark : marks) {
    const bool last_of_window =
        &mark == &marks.back() || !covers(profile.main().windows, hull(mark, *(&mark + 1)));
    if (last_of_window && !loop.steps.empty() && is_stub(profile, mark, loop.steps.back())) continue;
    const std::string_view name = profile.names[mark.name].text;
    const int64_t number = parse_number<int32_t>(name.substr(name.find('#') + 1)).value_or(0);
    // A second profiler counts from 0 again.
    loop.steps.push_back(
        {mark, std::max(number, loop.steps.empty() ? 0 : loop.steps.back().index + 1), mark.tid});
  }
  return loop;
}

// Of several optimizers or loaders, the one that came last counts. A step lies between two of its marks.
Loop from_edges(const Profile& profile, std::vector<Mark> marks, StepSource source) {
  const Mark last = marks.back();
  std::erase_if(marks, [&](const Mark& mark) { return mark.name != last.name || mark.tid != last.tid; });
  Loop loop{source, profile.names[last.name].text};
  const auto edge = source == StepSource::kOptimizer ? &Mark::end : &Mark::start;
  for (size_t i = 0; i < marks.size(); ++i) {
    Step step{{marks[i > 0 ? i - 1 : 0].*edge, marks[i].*edge}, std::ssize(loop.steps), last.tid};
    step.start_known = i > 0 && covers(profile.main().windows, step);
    if (!step.start_known) step.start = step.end;
    if (step.start_known || source == StepSource::kOptimizer) loop.steps.push_back(step);
  }
  return loop;
}

Loop find_loop(const Profile& profile) {
  if (const auto marks = find_marks(profile, KnownName::kProfilerStep); !marks.empty())
    return from_profiler_steps(profile, marks);
  if (const auto marks = find_marks(profile, KnownName::kOptimizer); !marks.empty())
    return from_edges(profile, marks, StepSource::kOptimizer);
  if (const auto marks = find_marks(profile, KnownName::kFetch); marks.size() > 1)
    return from_edges(profile, marks, StepSource::kFetch);
  return {};
}

}  // namespace

void find_marked_steps(Profile& profile) {
  ProcessRecord record{.settings = default_settings(), .loop = find_loop(profile), .life = profile.life};
  if (record.loop.steps.empty()) return;
  record.recorded = profile.main().windows;
  std::swap(record.process, profile.processes.front());
  complete_steps(record, profile);
  std::swap(record.process, profile.processes.front());
  profile.loop = std::move(record.loop);
}

}  // namespace torchprof

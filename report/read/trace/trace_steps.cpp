#include "report/read/trace/trace_steps.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/io/readable.h"
#include "report/steps/complete_steps.h"
#include "report/steps/replay_markers.h"
#include "report/steps/sequences.h"

namespace torchprof {
namespace {

bool has_operators(const Profile& profile, const Interval& time) {
  return std::ranges::any_of(profile.main().tracks, [&](const Track& track) {
    auto span = std::ranges::lower_bound(track.spans, time.start, {}, &Span::start);
    for (; span != track.spans.end() && span->start < time.end; ++span) {
      if (profile.names[span->name].kind == SpanKind::kOperator) return true;
    }
    return false;
  });
}

// torch.profiler opens an extra, empty step after the last one. Steps that only replay a CUDA graph have no
// operators either, so if the previous step has none, the lengths decide.
bool is_stub(const Profile& profile, const Interval& step, const Interval& before) {
  return !has_operators(profile, step) &&
         (has_operators(profile, before) || step.length() * 10 < before.length());
}

Loop read_profiler_steps(const Profile& profile) {
  NameCache known_names(profile.names, known_name_of);
  struct Range : Interval {
    int64_t index;
    int64_t tid;
  };
  std::vector<Range> ranges;
  for (const Track& track : profile.main().tracks) {
    for (const Span& span : track.spans) {
      const Name& name = profile.names[span.name];
      if (name.kind != SpanKind::kRange || known_names[span.name] != KnownName::kProfilerStep) continue;
      ranges.push_back(
          {span, parse_number<int32_t>(name.text.substr(name.text.find('#') + 1)).value_or(0), track.tid});
    }
  }
  std::ranges::sort(ranges, {}, &Range::start);
  Loop loop{.source = StepSource::kProfilerStep};
  for (size_t i = 0; i < ranges.size(); ++i) {
    Step step{ranges[i], ranges[i].index, ranges[i].tid};
    const bool last_of_window =
        i + 1 == ranges.size() || !covers(profile.main().windows, hull(step, ranges[i + 1]));
    if (last_of_window && !loop.steps.empty() && is_stub(profile, step, loop.steps.back())) continue;
    // A second profiler counts from 0 again.
    step.index = std::max(step.index, loop.steps.empty() ? 0 : loop.steps.back().index + 1);
    loop.steps.push_back(step);
  }
  return loop;
}

// If the marker matches several names, no one of them describes the steps, so the loop keeps the pattern.
Loop replay_pattern(const Profile& profile, const std::string& pattern) {
  const auto matches = std::ranges::count_if(
      profile.names, [&](const Name& name) { return matches_pattern(pattern, name.text); });
  if (matches == 0) return {};
  Loop loop = replay_markers(profile.main(), profile.names, pattern);
  if (matches > 1 && !loop.steps.empty()) loop.marker = pattern;
  return loop;
}

}  // namespace

void add_trace_steps(const std::string& marker, Profile& profile) {
  const Process& main = profile.main();
  Loop loop;
  if (!marker.empty()) {
    loop = replay_pattern(profile, marker);
    if (loop.steps.empty())
      profile.notices.push_back(
          fmt::format("TORCHPROF_STEP is '{}', but the trace has no range or operator of that name, so the "
                      "setting was ignored.",
                      readable_name(marker)));
  }
  if (loop.steps.empty()) loop = read_profiler_steps(profile);
  if (loop.steps.empty()) loop = replay_markers(main, profile.names, "");
  // A trace may hold a single step, in which the operators that repeat are the model's layers.
  complete_steps({.process = main, .intact = main.windows, .life = profile.life, .may_infer = false}, loop,
                 profile);
  profile.loop = std::move(loop);
  find_sequences(profile);
}

}  // namespace torchprof

#include "report/replay/scalings.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "report/analyse/samples/sampled_lines.h"
#include "report/replay/scenario.h"

namespace torchprof {
namespace {

using Target = Scaling::Target;
using TaskTest = std::function<bool(const Task&, const TaskSource&)>;

constexpr double kMaxFactor = 1000;

// A name that is matched exactly by the pattern is not also matched by the longer names that contain it.
std::function<bool(NameIndex)> name_test(const Names& names, const std::string& pattern, bool of_operators) {
  const auto is_candidate = [&](const Name& name) {
    return !of_operators || name.kind == SpanKind::kOperator || name.kind == SpanKind::kRange;
  };
  const bool is_exact = std::ranges::any_of(
      names, [&](const Name& name) { return is_candidate(name) && name.text == pattern; });
  const std::string wanted = is_exact ? pattern : "*" + lower_case(pattern) + "*";
  const PerName<uint8_t> matches(names, [&](const Name& name) -> uint8_t {
    return is_candidate(name) &&
           (is_exact ? name.text == wanted : matches_pattern(wanted, lower_case(name.text)));
  });
  return [matches](NameIndex name) { return matches[name] != 0; };
}

bool is_scaled_line(const Scaling& scaling, const Frame& frame) {
  return frame.line == scaling.line &&
         (frame.file == scaling.pattern || frame.file.ends_with("/" + scaling.pattern));
}

// A line includes everything that it calls.
std::vector<bool> stacks_through_line(const Scaling& scaling, const Stacks& stacks) {
  std::vector<bool> through(stacks.size());
  for (uint32_t i = 1; i < stacks.size(); ++i) {
    const Call& call = stacks[StackIndex{i}];
    through[i] = through[static_cast<size_t>(call.caller)] || is_scaled_line(scaling, stacks[call.frame]);
  }
  return through;
}

std::optional<Edit> edit_of_tasks(const Replay& replay, const TaskTest& is_wanted, double factor) {
  for (size_t i = 0; i < replay.graph().tasks.size(); ++i) {
    if (is_wanted(replay.graph().tasks[i], replay.source_of(i)))
      return [=](Scenario& scenario) { scenario.scale_tasks(is_wanted, factor); };
  }
  return std::nullopt;
}

// Scales the wanted spans' time on the host, and the work that was launched inside them.
std::optional<Edit> edit_of_spans(const Replay& replay, const std::function<bool(const Maker&)>& is_wanted,
                                  double factor) {
  const ProcessAttribution& source = replay.source();
  std::vector<Interval> time;
  for (const uint32_t track : source.tracks_working_for(replay.steps().tid)) {
    const std::vector<Span>& spans = source.process().tracks[track].spans;
    for (uint32_t i = 0; i < spans.size(); ++i) {
      if (touches(replay.steps().time, spans[i]) && is_wanted({&source, {track, i}}))
        time.push_back(spans[i]);
    }
  }
  const TaskTest launched_inside = [&source, is_wanted](const Task& /*task*/, const TaskSource& each) {
    if (each.work == nullptr) return false;
    for (std::optional<Maker> maker = source.maker_of(*each.work); maker && maker->place.span != kNoParent;
         maker->place.span = maker->span().parent) {
      if (is_wanted(*maker)) return true;
    }
    return std::ranges::any_of(source.enclosing(*each.call), [&](SpanPlace place) {
      return is_wanted({&source, place});
    });
  };
  if (time.empty()) return edit_of_tasks(replay, launched_inside, factor);
  return [=, on_host = unite(std::move(time))](Scenario& scenario) {
    scenario.scale_host(on_host, factor);
    scenario.scale_tasks(launched_inside, factor);
  };
}

std::optional<Edit> edit_of_line(const Scaling& scaling, const Replay& replay) {
  const Names& names = replay.profile().names;
  std::optional<Edit> of_operators = edit_of_spans(
      replay,
      [&names, through = stacks_through_line(scaling, replay.profile().stacks)](const Maker& maker) {
        return names[maker.span().name].kind == SpanKind::kOperator &&
               through[static_cast<size_t>(maker.origin().stack)];
      },
      scaling.factor);
  const RunPhases& phases = replay.phases();
  const std::vector<bool> through = stacks_through_line(scaling, phases.stacks());
  const auto is_there = [&](const Sample& sample) {
    return through[static_cast<size_t>(sample.stack)] && !phases.roles().runs_operator(sample) &&
           phases.roles().cause_of(sample) != Cause::kDevice;
  };
  const Nanos sampled = phases.time_in(phases.loop(), is_there) / std::max<int64_t>(phases.loop_steps(), 1);
  if (sampled == Nanos()) return of_operators;
  return [=, factor = scaling.factor, seen = phases.moments(is_there)](Scenario& scenario) {
    if (of_operators) (*of_operators)(scenario);
    if (factor > 1) scenario.add_host_time(scaled(sampled, factor - 1), seen);
    if (factor < 1) scenario.remove_host_time(scaled(sampled, 1 - factor), seen);
  };
}

// A faster host also loads data faster, and has shorter stalls.
Edit edit_of_host(double factor) {
  return [factor](Scenario& scenario) {
    scenario.scale_tasks(
        [](const Task& task, const TaskSource& /*source*/) {
          return task.on_host() && task.kind != TaskKind::kHostCommunication;
        },
        factor);
    for (Nanos* time : {&scenario.timing().stall, &scenario.timing().data_period})
      *time = scaled(*time, factor);
  };
}

}  // namespace

Scaling parse_scaling(std::string_view text) {
  const auto refuse = [&](std::string_view why) {
    return std::invalid_argument(fmt::format("--scale cannot be '{}': {}", text, why));
  };
  const size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) throw refuse("it takes WHAT=FACTOR, such as kernel:gemm=0.5");
  const std::optional<double> factor = parse_number<double>(trim(text.substr(equals + 1)));
  if (!factor || !(*factor >= 0 && *factor <= kMaxFactor))
    throw refuse("the factor multiplies time, and is a number from 0 to 1000");
  const std::string_view what = trim(text.substr(0, equals));
  if (what == "host") return {Target::kHost, "", 0, *factor};
  if (what == "gpu") return {Target::kGpu, "", 0, *factor};
  if (what == "communication") return {Target::kCommunication, "", 0, *factor};
  const std::string_view kind = what.substr(0, what.find(':'));
  std::string_view rest = what.substr(std::min(kind.size() + 1, what.size()));
  if (!rest.empty() && (kind == "kernel" || kind == "op"))
    return {kind == "op" ? Target::kOperator : Target::kKernel, std::string(rest), 0, *factor};
  if (kind != "line")
    throw refuse("WHAT is kernel:PATTERN, op:PATTERN, line:FILE:N, host, gpu or communication");
  if (rest.starts_with("./")) rest.remove_prefix(2);
  const size_t colon = rest.rfind(':');
  const std::optional<int> line =
      colon == std::string_view::npos ? std::nullopt : parse_number<int>(rest.substr(colon + 1));
  if (!line || *line <= 0 || colon == 0)
    throw refuse("a line is given as line:FILE:N, such as line:train.py:12");
  return {Target::kLine, std::string(rest.substr(0, colon)), *line, *factor};
}

std::optional<Edit> edit_for(const Scaling& scaling, const Replay& replay) {
  const Names& names = replay.profile().names;
  switch (scaling.target) {
    case Target::kKernel:
      return edit_of_tasks(
          replay,
          [matches = name_test(names, scaling.pattern, false)](const Task& /*task*/,
                                                               const TaskSource& source) {
            return source.work != nullptr && matches(source.work->event->name);
          },
          scaling.factor);
    case Target::kOperator:
      return edit_of_spans(
          replay,
          [matches = name_test(names, scaling.pattern, true)](const Maker& maker) {
            return matches(maker.span().name);
          },
          scaling.factor);
    case Target::kLine:
      return edit_of_line(scaling, replay);
    case Target::kHost:
      return edit_of_host(scaling.factor);
    case Target::kGpu:
      return edit_of_tasks(
          replay,
          [](const Task& task, const TaskSource& /*source*/) {
            return !task.on_host() && task.kind != TaskKind::kCommunication;
          },
          scaling.factor);
    case Target::kCommunication:
      return edit_of_tasks(
          replay,
          [](const Task& task, const TaskSource& /*source*/) {
            return task.kind == TaskKind::kCommunication || task.kind == TaskKind::kHostCommunication;
          },
          scaling.factor);
  }
  return std::nullopt;
}

}  // namespace torchprof

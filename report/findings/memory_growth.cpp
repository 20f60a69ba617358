// Finds tensor memory that rises from step to step and never comes back down.
#include "report/analyse/memory/memory_holders.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::memory_growth {
namespace {

// Gradients and optimizer state are allocated in the first steps.
constexpr int64_t kSettlingSteps = 2;
constexpr size_t kSegments = 4;
// Every segment must grow at this fraction of the overall rate, which rules out one jump or a cache filling.
constexpr double kMinRateFraction = 0.25;
constexpr int64_t kMinBytes = 4'000'000;
constexpr double kMinShare = 0.05;
constexpr int64_t kAlwaysEnoughBytes = 256'000'000;
// A key-value cache is meant to grow, so it is reported only once it is large.
constexpr double kMinShareOfCache = 0.25;
constexpr int64_t kMinBytesOfCache = 64'000'000;
constexpr double kMinShareOfLine = 0.1;
constexpr size_t kMaxLines = 3;
constexpr size_t kMaxParts = 16;

struct Point {
  int64_t step = 0;
  int64_t bytes = 0;
};

double rate(const Point& from, const Point& to) {
  return static_cast<double>(to.bytes - from.bytes) / static_cast<double>(to.step - from.step);
}

// The last step is left out, because it may include the program's cleanup.
std::vector<const Step*> settled_steps(const Loop& loop) {
  std::vector<const Step*> steps = steps_in_time_order(loop);
  std::erase_if(steps,
                [&](const Step* step) { return step->index < kSettlingSteps || step == &loop.steps.back(); });
  return steps;
}

// Returns the peak in each of several equal parts of the loop. Peaks are known for unrecorded steps too.
std::vector<Point> peaks_of_parts(const DeviceMemory& memory, const std::vector<const Step*>& steps) {
  const size_t parts = std::min(kMaxParts, steps.size());
  std::vector<Point> points;
  for (size_t part = 0; part < parts; ++part) {
    const Step& first = *steps[steps.size() * part / parts];
    const Step& last = *steps[steps.size() * (part + 1) / parts - 1];
    Point point{last.index, -1};
    for (const MemoryLevel& level : memory.levels) {
      if (level.start >= first.start && level.start < last.end)
        point.bytes = std::max(point.bytes, level.max_allocated);
    }
    if (point.bytes >= 0) points.push_back(point);
  }
  return points;
}

// If memory rises steadily, returns the first and last points, each lowered to the minimum from there on.
std::optional<std::pair<Point, Point>> steady_rise(std::vector<Point> points) {
  if (points.size() <= kSegments) return std::nullopt;
  for (size_t i = points.size() - 1; i > 0; --i)
    points[i - 1].bytes = std::min(points[i - 1].bytes, points[i].bytes);
  const double overall = rate(points.front(), points.back());
  const auto mark = [&](size_t i) { return points[(points.size() - 1) * i / kSegments]; };
  for (size_t i = 0; i < kSegments; ++i) {
    if (!(rate(mark(i), mark(i + 1)) > overall * kMinRateFraction)) return std::nullopt;
  }
  return std::pair(points.front(), points.back());
}

struct GrowingLine {
  MemorySource source;
  double rate = 0;
};

// Compares each line's live bytes after the first and last steps of the window with the most steps.
std::vector<GrowingLine> growing_lines(const RuleContext& context, const DeviceMemory& memory,
                                       const std::vector<const Step*>& steps) {
  const Profile& profile = context.profile;
  std::map<const Interval*, std::vector<const Step*>> by_window;
  for (const Step* step : steps) {
    if (profile.recorded(*step)) by_window[window_at(profile.main().windows, step->end)].push_back(step);
  }
  std::vector<const Step*> run;
  for (const auto& [window, window_steps] : by_window) {
    if (window_steps.size() >= run.size()) run = window_steps;
  }
  if (run.size() < 2) return {};
  const MemoryHolders holders(profile, context.attribution.front());
  const auto lines_after = [&](const Step& step) {
    const std::span<const MemoryEvent> past(
        memory.events.begin(), std::ranges::upper_bound(memory.events, step.end, {}, &MemoryEvent::time));
    return past.empty() ? std::vector<MemoryHolder>() : holders.describe({past.back()}, past).lines.rows;
  };
  const auto key = [](const MemoryHolder& row) {
    return std::tuple(row.file, row.line, row.backward, row.file.empty() ? row.operator_name : "");
  };
  const std::vector<MemoryHolder> before = lines_after(*run.front());
  std::vector<GrowingLine> growing;
  for (const MemoryHolder& row : lines_after(*run.back())) {
    const auto earlier = std::ranges::find(before, key(row), key);
    growing.push_back({row, rate({run.front()->index, earlier != before.end() ? earlier->bytes : 0},
                                 {run.back()->index, row.bytes})});
  }
  std::ranges::stable_sort(growing, std::greater(), &GrowingLine::rate);
  return growing;
}

std::optional<Finding> examine(const RuleContext& context, const DeviceMemoryFigures& figures,
                               const DeviceMemory& memory, const std::vector<const Step*>& steps) {
  std::vector<Point> points;
  for (const StepMemory& row : figures.steps) {
    if (row.index >= steps.front()->index && row.index <= steps.back()->index)
      points.push_back({row.index, row.at_end});
  }
  const bool ends_known = points.size() > kSegments && (points.back().step - points.front().step) * 2 >=
                                                           steps.back()->index - steps.front()->index;
  const auto rise = steady_rise(ends_known ? points : peaks_of_parts(memory, steps));
  if (!rise) return std::nullopt;
  const auto [first, last] = *rise;
  const int64_t growth = last.bytes - first.bytes;
  const double share = static_cast<double>(growth) / static_cast<double>(std::max<int64_t>(first.bytes, 1));
  if (growth < kMinBytes || (share < kMinShare && growth < kAlwaysEnoughBytes)) return std::nullopt;

  const double per_step = rate(first, last);
  std::vector<GrowingLine> growing = growing_lines(context, memory, steps);
  std::erase_if(growing, [&](const GrowingLine& line) { return line.rate < per_step * kMinShareOfLine; });
  growing.resize(std::min(growing.size(), kMaxLines));
  const bool like_cache = !growing.empty() && growing.front().source.operator_name == "aten::cat" &&
                          context.profile.main().links.empty();
  if (like_cache && (share < kMinShareOfCache || growth < kMinBytesOfCache)) return std::nullopt;

  Finding finding;
  finding.title = fmt::format("Tensor memory on {} grows by {} a step{}.", figures.device.name(),
                              readable_bytes(per_step),
                              like_cache ? ", as a key-value cache does during generation" : "");
  add_evidence(finding, "{} rose from {} at step {} to {} at step {}.",
               ends_known ? "Memory in use at the end of a step" : "Peak memory", readable_size(first.bytes),
               first.step, readable_size(last.bytes), last.step);
  for (const GrowingLine& line : growing) {
    add_evidence(finding, "Tensors allocated {} grow by {} a step.", places::allocation_site(line.source),
                 readable_bytes(line.rate));
    if (!finding.line) finding.line = places::line_of(line.source);
  }
  for (const MemoryHolder& row : first_n(figures.peak.lines.rows, growing.empty() ? kMaxLines : 0)) {
    add_evidence(finding, "At the peak, tensors allocated {} held {}.", places::allocation_site(row),
                 readable_size(row.bytes));
    if (!finding.line && row.bytes * 2 >= growth && row.blocks * 2 >= last.step - first.step)
      finding.line = places::line_of(row);
  }
  if (const int64_t room = places::device_size(context.profile, figures) - figures.peak.allocated; room > 0) {
    add_evidence(finding, "At this rate the device will be full within {:.0f} more steps.",
                 static_cast<double>(room) / per_step);
  }
  finding.fix =
      like_cache
          ? "A key-value cache is not a leak: it is freed when the sequence ends. To bound its size, limit "
            "the sequence length or batch size, or use a static or sliding-window cache."
          : "Find what keeps these tensors alive, such as a list, a cache or a running sum of losses that "
            "retains their graphs. Store the result of .item() or .detach() instead, or drop the tensors.";
  return finding;
}

}  // namespace

Findings find(const RuleContext& context) {
  if (context.rank.memory.main.empty()) return {};
  const std::vector<const Step*> steps = settled_steps(context.profile.loop);
  if (steps.empty()) return {};
  Findings findings;
  for (const DeviceMemoryFigures& figures : context.rank.memory.main) {
    const DeviceMemory& memory = context.profile.main().memory.at(figures.device);
    if (std::optional<Finding> finding = examine(context, figures, memory, steps))
      findings.push_back(*finding);
  }
  return findings;
}

}  // namespace torchprof::rules::memory_growth

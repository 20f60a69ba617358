// Tensor memory that rises from step to step and never comes back down.
#include "report/analyse/memory/memory_holders.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof {
namespace {

// Gradients and an optimizer's state come in the first steps.
constexpr int64_t kSettlingSteps = 2;
constexpr size_t kStretches = 4;
// Each stretch must grow at this part of the overall rate, so that one jump, or a cache that fills, is no
// trend.
constexpr double kMinPace = 0.25;
constexpr int64_t kMinBytes = 4'000'000;
constexpr double kMinShare = 0.05;
constexpr int64_t kAlwaysEnoughBytes = 256'000'000;
// A key-value cache is meant to grow, and is worth a word only once it is large.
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

std::string readable(int64_t bytes) { return readable_bytes(static_cast<double>(bytes)); }

// The last step may hold the program's clearing up.
std::vector<const Step*> settled_steps(const Loop& loop) {
  std::vector<const Step*> steps = steps_in_time_order(loop);
  std::erase_if(steps,
                [&](const Step* step) { return step->index < kSettlingSteps || step == &loop.steps.back(); });
  return steps;
}

// The highest level in equal parts of the loop, which is known whatever was recorded.
std::vector<Point> peaks_of_parts(const DeviceMemory& memory, const std::vector<const Step*>& steps) {
  const size_t parts = std::min(kMaxParts, steps.size());
  std::vector<Point> points;
  for (size_t part = 0; part < parts; ++part) {
    const Step& first = *steps[steps.size() * part / parts];
    const Step& last = *steps[steps.size() * (part + 1) / parts - 1];
    Point point{last.index, -1};
    for (const MemoryLevel& level : memory.levels) {
      if (level.start >= first.start && level.start < last.end)
        point.bytes = std::max(point.bytes, level.most_allocated);
    }
    if (point.bytes >= 0) points.push_back(point);
  }
  return points;
}

// Its first and last points, each at the level that memory never again fell below.
std::optional<std::pair<Point, Point>> steady_rise(std::vector<Point> points) {
  if (points.size() <= kStretches) return std::nullopt;
  for (size_t i = points.size() - 1; i > 0; --i)
    points[i - 1].bytes = std::min(points[i - 1].bytes, points[i].bytes);
  const double overall = rate(points.front(), points.back());
  const auto mark = [&](size_t i) { return points[(points.size() - 1) * i / kStretches]; };
  for (size_t i = 0; i < kStretches; ++i) {
    if (!(rate(mark(i), mark(i + 1)) > overall * kMinPace)) return std::nullopt;
  }
  return std::pair(points.front(), points.back());
}

struct Grower {
  MemorySource source;
  double rate = 0;
};

// Compares the holders at the ends of two steps in the window that has most.
std::vector<Grower> growing_lines(const RuleContext& context, const DeviceMemory& memory,
                                  const std::vector<const Step*>& steps) {
  const Profile& profile = context.profile;
  std::map<const Interval*, std::vector<const Step*>> by_window;
  for (const Step* step : steps) {
    if (profile.recorded(*step)) by_window[window_at(profile.main().windows, step->end)].push_back(step);
  }
  std::vector<const Step*> run;
  for (const auto& [window, its_steps] : by_window) {
    if (its_steps.size() >= run.size()) run = its_steps;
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
  std::vector<Grower> growers;
  for (const MemoryHolder& row : lines_after(*run.back())) {
    const auto earlier = std::ranges::find(before, key(row), key);
    growers.push_back({row, rate({run.front()->index, earlier != before.end() ? earlier->bytes : 0},
                                 {run.back()->index, row.bytes})});
  }
  std::ranges::stable_sort(growers, std::greater(), &Grower::rate);
  return growers;
}

std::optional<Finding> examine(const RuleContext& context, const DeviceMemoryFigures& figures,
                               const DeviceMemory& memory, const std::vector<const Step*>& steps) {
  std::vector<Point> points;
  for (const StepMemory& row : figures.steps) {
    if (row.index >= steps.front()->index && row.index <= steps.back()->index)
      points.push_back({row.index, row.at_end});
  }
  const bool ends_known = points.size() > kStretches && (points.back().step - points.front().step) * 2 >=
                                                            steps.back()->index - steps.front()->index;
  const auto rise = steady_rise(ends_known ? points : peaks_of_parts(memory, steps));
  if (!rise) return std::nullopt;
  const auto [first, last] = *rise;
  const int64_t growth = last.bytes - first.bytes;
  const double share = static_cast<double>(growth) / static_cast<double>(std::max<int64_t>(first.bytes, 1));
  if (growth < kMinBytes || (share < kMinShare && growth < kAlwaysEnoughBytes)) return std::nullopt;

  const double per_step = rate(first, last);
  std::vector<Grower> growers = growing_lines(context, memory, steps);
  std::erase_if(growers, [&](const Grower& grower) { return grower.rate < per_step * kMinShareOfLine; });
  growers.resize(std::min(growers.size(), kMaxLines));
  const bool like_cache = !growers.empty() && growers.front().source.operator_name == "aten::cat" &&
                          context.profile.main().links.empty();
  if (like_cache && (share < kMinShareOfCache || growth < kMinBytesOfCache)) return std::nullopt;

  Finding finding;
  finding.title = fmt::format("Tensor memory on {} grows by {} a step{}.", figures.device.name(),
                              readable_bytes(per_step),
                              like_cache ? ", as a key-value cache does during generation" : "");
  finding.evidence.push_back(fmt::format("{} rose from {} at step {} to {} at step {}.",
                                         ends_known ? "What is alive at the end of a step" : "Its peak",
                                         readable(first.bytes), first.step, readable(last.bytes), last.step));
  for (const Grower& grower : growers) {
    finding.evidence.push_back(fmt::format("Tensors made {} grow by {} a step.", places::made(grower.source),
                                           readable_bytes(grower.rate)));
    if (!finding.line) finding.line = places::line_of(grower.source);
  }
  const std::vector<MemoryHolder>& at_peak = figures.peak.lines.rows;
  for (size_t i = 0; growers.empty() && i < std::min(at_peak.size(), kMaxLines); ++i) {
    finding.evidence.push_back(fmt::format("At the peak, tensors made {} held {}.", places::made(at_peak[i]),
                                           readable(at_peak[i].bytes)));
    if (!finding.line && at_peak[i].bytes * 2 >= growth && at_peak[i].blocks * 2 >= last.step - first.step)
      finding.line = places::line_of(at_peak[i]);
  }
  if (const int64_t room = places::device_size(context.profile, figures) - figures.peak.allocated; room > 0) {
    finding.evidence.push_back(fmt::format("At this rate the device is full within {:.0f} more steps.",
                                           static_cast<double>(room) / per_step));
  }
  finding.fix = like_cache
                    ? "If this is a key-value cache, it is no leak: it is freed when the sequence ends. To "
                      "bound it, limit the length or the batch, or use a static or sliding-window cache."
                    : "Find what keeps these tensors, such as a list, a cache or a running sum of losses "
                      "that holds on to their graphs. Keep .item() or .detach() instead, or drop them.";
  return finding;
}

}  // namespace

Findings find_memory_growth(const RuleContext& context) {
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

}  // namespace torchprof

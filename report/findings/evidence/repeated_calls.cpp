#include "report/findings/evidence/repeated_calls.h"

#include <set>

#include "report/findings/evidence/places.h"

namespace torchprof {
namespace {

constexpr double kMinCalls = 3;
constexpr double kMinCallsWithoutSteps = 16;

constexpr size_t kMaxReplayedLines = 5;

IntervalSet time_of_lines(const std::vector<BlamedLine>& lines, auto is_wanted) {
  std::vector<Interval> time;
  for (const BlamedLine& line : lines) {
    for (const BlamedCall& call : is_wanted(line) ? std::span(line.calls) : std::span<const BlamedCall>()) {
      if (call.parts.empty()) time.push_back(call);
      time.insert(time.end(), call.parts.begin(), call.parts.end());
    }
  }
  return unite(std::move(time));
}

// One wait can hide what removing another would gain. So a line's weight is what it gains when it is removed
// first, plus what it gains when it is removed last.
void divide_gain(const RuleContext& context, std::vector<BlamedLine>& lines, const Removal& removal,
                 Nanos gain) {
  std::vector<Nanos> weights(lines.size());
  for (size_t i = 0; lines.size() > 1 && i < std::min(lines.size(), kMaxReplayedLines); ++i) {
    const auto gain_of = [&](bool own) {
      return context.replay.gain(
          removal(time_of_lines(lines, [&](const BlamedLine& line) { return (&line == &lines[i]) == own; })));
    };
    weights[i] = gain_of(true) + std::max(gain - gain_of(false), Nanos());
  }
  if (sum_of(weights, std::identity()) == Nanos()) weights.front() = Nanos(1);
  const Nanos all = sum_of(weights, std::identity());
  for (size_t i = 0; i < lines.size(); ++i)
    lines[i].cost = scaled(gain, share_of(weights[i], all)) * std::max<int64_t>(context.typical_steps, 1);
  std::ranges::stable_sort(lines, std::greater(), &BlamedLine::cost);
}

}  // namespace

std::vector<BlamedLine> repeated_lines(const RuleContext& context, const std::vector<BlamedCall>& calls,
                                       double times) {
  const Profile& profile = context.profile;
  std::map<std::pair<FrameIndex, NameIndex>, BlamedLine> by_line;
  for (const BlamedCall& call : calls) {
    // The line that opened a range is not the line of a CUDA call inside that range.
    const bool has_line = call.place && profile.main().span(*call.place).name == call.name;
    const FrameIndex frame =
        has_line ? profile.stacks.users_frame(context.attribution.front().origin(*call.place).stack)
                 : FrameIndex::kNone;
    BlamedLine& line = by_line[{frame, call.name}];
    if (line.calls.empty()) {
      line.name = profile.names[call.name].text;
      line.frame = profile.stacks.find(frame);
    }
    line.calls.push_back(call);
    line.cost += call.length();
  }
  const double fewest = context.typical_steps == 0
                            ? kMinCallsWithoutSteps
                            : std::max(times * static_cast<double>(context.typical_steps), kMinCalls);
  const std::vector<const Step*> steps = steps_in_time_order(profile.loop);
  std::vector<BlamedLine> lines;
  for (auto& [key, line] : by_line) {
    std::set<const Step*> seen_in;
    for (const BlamedCall& call : line.calls) seen_in.insert(step_at(steps, call.start));
    const bool recurs = 2 * std::ssize(seen_in) >= context.typical_steps;
    if (recurs && static_cast<double>(line.calls.size()) >= fewest) lines.push_back(std::move(line));
  }
  std::ranges::stable_sort(lines, std::greater(), &BlamedLine::cost);
  return lines;
}

Finding blame_lines(const RuleContext& context, std::vector<BlamedLine>& lines, const Removal& removal,
                    double min_share) {
  Finding finding;
  const Nanos gain =
      predict(context, removal(time_of_lines(lines, [](const BlamedLine& /*line*/) { return true; })),
              min_share, finding);
  if (!finding.is_minor) divide_gain(context, lines, removal, gain);
  const BlamedCall& seen = *std::ranges::max_element(lines.front().calls, {}, [&](const BlamedCall& call) {
    return std::pair(context.shown.contains(call.start), call.length());
  });
  finding.line = lines.front().frame;
  finding.location = {context.profile.main().pid, seen.tid, seen};
  return finding;
}

std::string readable_call(std::string_view name, const std::optional<Frame>& frame) {
  return readable_name(name) + places::at(frame);
}

std::string readable_rate(const RuleContext& context, size_t calls) {
  if (context.typical_steps == 0) return fmt::format("{} times", calls);
  const double rate = static_cast<double>(calls) / static_cast<double>(context.typical_steps);
  const std::string times = rate >= 10 ? fmt::format("{:.0f}", rate) : fmt::format("{:.2g}", rate);
  return times == "1" ? "once a step" : times + " times a step";
}

std::string readable_cost(const RuleContext& context, Nanos cost) {
  return context.typical_steps == 0 ? readable_time(cost) + " in total"
                                    : readable_time(cost / context.typical_steps) + " a step";
}

}  // namespace torchprof

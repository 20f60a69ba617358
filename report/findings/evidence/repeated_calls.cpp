#include "report/findings/evidence/repeated_calls.h"

#include <set>

#include "report/findings/evidence/places.h"

namespace torchprof {
namespace {

constexpr double kMinCalls = 3;
constexpr double kMinCallsWithoutSteps = 16;

}  // namespace

Nanos without_own_cost(const RuleContext& context, Nanos time) {
  const Nanos recorded = total_length(context.typical);
  if (!context.rank.own_cost.is_measured || context.whole() >= recorded) return time;
  return std::chrono::duration_cast<Nanos>(time * share_of(context.whole(), recorded));
}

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
    line.cost += call.cost;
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

Finding blame_lines(const RuleContext& context, const std::vector<BlamedLine>& lines) {
  const BlamedCall& seen = *std::ranges::max_element(lines.front().calls, {}, [&](const BlamedCall& call) {
    return std::pair(context.shown.contains(call.start), call.cost);
  });
  Finding finding{.line = lines.front().frame,
                  .location = TimelineLocation{context.profile.main().pid, seen.tid, seen}};
  set_saving(context.rank, cost_of(lines), context.typical_steps, finding);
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

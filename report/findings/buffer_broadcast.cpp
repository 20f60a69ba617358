// Finds DistributedDataParallel spending much of each step on sending rank 0's buffers to the other ranks.
#include <algorithm>

#include "report/findings/rules.h"
#include "report/model/collective_names.h"

namespace torchprof::rules::buffer_broadcast {
namespace {

constexpr double kMinShare = 0.05;

// The broadcast opens DDP's forward range. It packs the buffers, sends them, and unpacks and copies each one.
std::optional<Interval> broadcast_in(const Names& names, const std::vector<Span>& spans, size_t range) {
  Interval time = kNoTime;
  bool unpacks = false;
  for (size_t i = range + 1; i < spans.size() && spans[i].start < spans[range].end; ++i) {
    const std::string& name = names[spans[i].name].text;
    if (spans[i].start < time.end) continue;
    const bool belongs = name == "aten::flatten_dense_tensors" || name == "aten::unflatten_dense_tensors" ||
                         (time != kNoTime && (name == "aten::copy_" || is_communication_span(name)));
    if (!belongs && time != kNoTime) break;
    if (belongs) time = hull(time, spans[i]);
    unpacks |= name == "aten::unflatten_dense_tensors";
  }
  return unpacks ? std::optional(time) : std::nullopt;
}

}  // namespace

Findings find(const RuleContext& context) {
  const Replay& replay = context.replay;
  const Profile& profile = context.profile;
  // On the CPU, the broadcast's time is mostly a wait for the other ranks.
  if (!replay.graph().has_device_work || !replay.has_steps()) return {};
  NameCache is_forward(profile.names,
                       [](std::string_view name) { return name == "DistributedDataParallel.forward"; });
  Finding finding;
  std::vector<Interval> broadcasts;
  for (const uint32_t track : replay.source().tracks_working_for(replay.steps().tid)) {
    const std::vector<Span>& spans = profile.main().tracks[track].spans;
    for (size_t i = 0; i < spans.size(); ++i) {
      if (!is_forward[spans[i].name] || !begins_in(replay.steps().time, spans[i])) continue;
      const std::optional<Interval> time = broadcast_in(profile.names, spans, i);
      if (!time) continue;
      broadcasts.push_back(*time);
      finding.line = profile.stacks.users_line(spans[i].stack);
      if (!finding.location || context.shown.contains(time->start))
        finding.location = {profile.main().pid, replay.steps().tid, *time};
    }
  }
  if (2 * broadcasts.size() <= replay.steps().rows.size()) return {};

  const IntervalSet time = unite(std::move(broadcasts));
  predict(
      context, [time](Scenario& scenario) { scenario.remove_calls(time); }, kMinShare, finding);
  finding.title = fmt::format(
      "DistributedDataParallel broadcasts the model's buffers before each forward pass, which costs {}.",
      readable_gain(context, finding));
  add_evidence(finding, "The host spends {} a step on packing, sending and unpacking them.",
               readable_time(replay.per_step(total_length(time))));
  finding.fix =
      "Pass broadcast_buffers=False to DistributedDataParallel. Each rank then keeps its own batch norm "
      "statistics, "
      "which changes the results of evaluation on every rank but the first.";
  return {finding};
}

}  // namespace torchprof::rules::buffer_broadcast

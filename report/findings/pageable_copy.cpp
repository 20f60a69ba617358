// Finds large copies between a GPU and unpinned memory, which block the host and overlap no compute.
#include <algorithm>
#include <set>

#include "report/findings/evidence/device_evidence.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::pageable_copy {
namespace {

constexpr double kMinShare = 0.05;
// The cost of a smaller copy is mostly latency, which pinning does not change.
constexpr uint64_t kMinBytes = 64 << 10;
// Pinned bandwidth in GB/s (bytes per ns): PCIe 3 before compute capability 8, and PCIe 4 from then on.
constexpr double kPcie3Rate = 12;
constexpr double kPcie4Rate = 24;
constexpr size_t kMaxLines = 3;

bool is_large_and_pageable(const DeviceCall& call) {
  const DeviceEvent& event = *call.first().event;
  return event.route.pageable && (event.route.uploads() || event.route.downloads()) &&
         event.bytes >= kMinBytes && call.time > Nanos();
}

Nanos time_if_pinned(const DeviceCall& call) {
  const double rate = call.peaks->generation >= 8 ? kPcie4Rate : kPcie3Rate;
  return std::min(call.time, scaled(Nanos(1), static_cast<double>(call.first().event->bytes) / rate));
}

double bytes_per_step(const RuleContext& context, const CallIndices& copies) {
  return sum_of(
             copies,
             [&](size_t i) { return static_cast<double>(context.replay.calls()[i]->first().event->bytes); }) /
         context.replay.graph().steps;
}

// Pinned copies no longer block the host. On a stream of their own they also leave the kernels' path, but the
// link must still carry them once in each step.
Edit pin(const Replay& replay, const CallIndices& copies, bool on_own_stream) {
  return [=, on_host = host_time_of(replay, copies)](Scenario& scenario) {
    scenario.drop_waits(on_host);
    scenario.scale_host(on_host, 0);
    Nanos pinned{};
    for (const size_t i : copies) {
      EditedCall& call = scenario.calls()[i];
      pinned += time_if_pinned(*call.recorded);
      call.time = scaled(time_if_pinned(*call.recorded), on_own_stream ? scenario.pick(1, 0, 0) : 1);
    }
    scenario.timing().least_step = std::max(scenario.timing().least_step, scenario.replay().per_step(pinned));
  };
}

}  // namespace

Findings find(const RuleContext& context) {
  const Replay& replay = context.replay;
  const CallIndices copies = calls_that(context, is_large_and_pageable);
  // Without steps, loading a model's weights would look like this problem. Copies in only a few steps, such
  // as a checkpoint's, are left to the slow-step rule.
  std::set<const Step*> steps;
  std::map<std::pair<FrameIndex, bool>, CallIndices> by_site;
  for (const size_t i : copies) {
    const DeviceCall& call = *replay.calls()[i];
    const bool has_line = call.maker && operator_of(context.profile, call) != nullptr;
    steps.insert(call.first().step);
    by_site[{context.profile.stacks.users_frame(has_line ? call.maker->origin().stack : StackIndex::kNone),
             call.first().event->route.uploads()}]
        .push_back(i);
  }
  if (!replay.has_steps() || copies.empty() || 2 * steps.size() < replay.steps().rows.size()) return {};

  Finding finding;
  predict(context, pin(replay, copies, true), kMinShare, finding);
  finding.title =
      fmt::format("Copying {} through unpinned memory costs {}.",
                  readable_bytes(bytes_per_step(context, copies)), readable_gain(context, finding));
  std::vector<std::pair<std::pair<FrameIndex, bool>, CallIndices>> sites(by_site.begin(), by_site.end());
  keep_largest(sites, kMaxLines, [&](const auto& site) { return time_per_step(context, site.second); });
  for (const auto& [site, own] : sites) {
    const Nanos time = std::max(time_per_step(context, own), Nanos(1));
    add_evidence(finding, "Copies {} the GPU{} move {} a step in {}, at {}/s.", site.second ? "to" : "from",
                 places::at(context.profile.stacks.find(site.first)),
                 readable_bytes(bytes_per_step(context, own)), readable_time(time),
                 readable_bytes(1e9 * bytes_per_step(context, own) / static_cast<double>(time.count())));
  }
  add_evidence(finding,
               "The estimate is for pinned copies that overlap the kernels. Pinning alone would save {}.",
               readable_time(replay.gain(pin(replay, copies, false))));
  finding.fix =
      sites.front().first.second
          ? "Pin the source, with DataLoader(pin_memory=True) or a reused pinned buffer, and copy the next "
            "batch with non_blocking=True on a second stream while the current batch computes."
          : "Copy into a reused pinned buffer with non_blocking=True on a second stream, and wait for the "
            "copy only when you read the buffer. Alternatively, reduce the data on the GPU first.";
  point_at_line(context, sites.front().second, finding);
  return {finding};
}

}  // namespace torchprof::rules::pageable_copy

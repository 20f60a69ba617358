// Finds large copies between a GPU and unpinned memory, which block the host and overlap no compute.
#include <set>

#include "report/findings/evidence/gpu_sample.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof {
namespace {

constexpr double kMinShare = 0.05;
// The cost of a smaller copy is mostly latency, which pinning does not change.
constexpr uint64_t kMinBytes = 64 << 10;
// Pinned bandwidth in GB/s (bytes per ns): PCIe 3 before compute capability 8, and PCIe 4 from then on.
constexpr double kPcie3Rate = 12;
constexpr double kPcie4Rate = 24;
constexpr size_t kMaxLines = 3;

struct Copies {
  std::vector<const Work*> all;
  int64_t bytes = 0;
  Nanos time{};

  void add(const Work& work) {
    all.push_back(&work);
    bytes += static_cast<int64_t>(work.placed->event->bytes);
    time += work.length();
  }
  [[nodiscard]] std::string rate() const {
    return readable_bytes(1e9 * static_cast<double>(bytes) / static_cast<double>(time.count())) + "/s";
  }
};

struct Site {
  FrameIndex frame{};
  bool to_device = false;

  auto operator<=>(const Site&) const = default;
};

Nanos time_if_pinned(const Work& work) {
  const DeviceProperties* device = work.source->process().gpu.find_device(work.placed->event->device);
  const double rate = device != nullptr && device->compute_major >= 8 ? kPcie4Rate : kPcie3Rate;
  return std::min(work.length(),
                  Nanos(static_cast<int64_t>(static_cast<double>(work.placed->event->bytes) / rate)));
}

}  // namespace

Findings find_pageable_copy(const RuleContext& context) {
  const auto is_pageable = [](const PlacedEvent& placed) {
    const CopyRoute& route = placed.event->route;
    return route.pageable && (route.uploads() || route.downloads());
  };
  const auto has_pageable = [&](const ProcessAttribution& source) {
    return std::ranges::any_of(source.events(), is_pageable);
  };
  if (std::ranges::none_of(context.attribution, has_pageable)) return {};
  const GpuSample sample(context);
  // Without steps, loading a model's weights would look like this problem.
  if (!sample.has_steps()) return {};
  Copies total;
  std::map<Site, Copies> by_site;
  std::vector<Interval> copying;
  std::vector<Interval> computing;
  Nanos pinned{};
  for (const Work& work : sample.work()) {
    if (work.kind != WorkClass::kCopy) computing.push_back(work);
    if (!is_pageable(*work.placed) || work.placed->event->bytes < kMinBytes || work.length() <= Nanos())
      continue;
    total.add(work);
    by_site[{sample.frame_of(work), work.placed->event->route.uploads()}].add(work);
    copying.push_back(work);
    pinned += time_if_pinned(work);
  }
  // Copies in only a few steps, such as a checkpoint's, are left to the slow-step rule.
  std::set<const Step*> steps;
  for (const Work* work : total.all) steps.insert(work->placed->step);
  if (2 * std::ssize(steps) < context.rank.typical_gpu_steps) return {};
  computing = unite(std::move(computing));
  const Nanos exposed = total_length(subtract(unite(std::move(copying)), computing));
  const Nanos hidden = std::min(pinned, total_length(computing));
  const Nanos gain = exposed - (pinned - hidden);
  if (share_of(gain, sample.usual_span()) < kMinShare) return {};

  std::vector<std::pair<Site, Copies>> sites(by_site.begin(), by_site.end());
  keep_largest(sites, kMaxLines, [](const auto& site) { return site.second.time; });

  Finding finding;
  finding.title =
      fmt::format("Copying {} through unpinned memory stalls the GPU for {} of each step ({}).",
                  readable_size(sample.per_step(total.bytes)), readable_share(exposed, sample.usual_span()),
                  readable_time(sample.per_step(exposed)));
  for (const auto& [site, copies] : sites) {
    add_evidence(finding, "Copies {} the GPU{} move {} a step in {}, at {}.", site.to_device ? "to" : "from",
                 places::at(context.profile.stacks.find(site.frame)),
                 readable_size(sample.per_step(copies.bytes)), readable_time(sample.per_step(copies.time)),
                 copies.rate());
  }
  add_evidence(finding,
               "The estimate assumes that pinned copies would take {} a step, and that {} of that would "
               "overlap kernels. Pinning alone would save {}.",
               readable_time(sample.per_step(pinned)),
               hidden == pinned ? "all" : readable_time(sample.per_step(hidden)),
               readable_time(sample.per_step(std::max(exposed - pinned, Nanos()))));
  const auto& [site, copies] = sites.front();
  finding.fix =
      site.to_device
          ? "Pin the source, with DataLoader(pin_memory=True) or a reused pinned buffer, and copy the next "
            "batch with non_blocking=True on a second stream while the current batch computes."
          : "Copy into a reused pinned buffer with non_blocking=True on a second stream, and wait for the "
            "copy only when you read the buffer. Alternatively, reduce the data on the GPU first.";
  finding.line = context.profile.stacks.find(site.frame);
  finding.location = sample.location_of(copies.all);
  sample.estimate(gain, finding);
  return {finding};
}

}  // namespace torchprof

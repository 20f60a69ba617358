#include "report/read/trace/launch_notices.h"

#include <fmt/format.h>

#include "report/io/readable.h"

namespace torchprof {
namespace {

// A sound trace lacks the few kernels that were still queued when the profiler stopped.
constexpr double kMinMissingKernelShare = 0.1;
// A launch takes microseconds, unless it loads code or waits for room in the GPU's queue.
constexpr std::chrono::milliseconds kMinStalledLaunch(100);

// Says for each name whether it contains `part`.
auto names_with(const Names& names, std::string_view part) {
  return NameCache(names,
                   [part](std::string_view name) { return name.find(part) != std::string_view::npos; });
}

// Returns the times at which a CUDA graph was being captured. A launch then only adds a node to the graph.
IntervalSet graph_captures(const GpuActivity& gpu, const Names& names) {
  auto begins_capture = names_with(names, "BeginCapture");
  auto ends_capture = names_with(names, "EndCapture");
  std::vector<std::pair<Nanos, bool>> edges;  // a time, and whether a capture begins
  for (const CudaCall& call : gpu.calls) {
    if (begins_capture[call.name]) edges.emplace_back(call.start, true);
    if (ends_capture[call.name]) edges.emplace_back(call.end, false);
  }
  std::ranges::sort(edges);
  std::vector<Interval> captures;
  for (size_t i = 1; i < edges.size(); ++i) {
    if (edges[i - 1].second) captures.push_back({edges[i - 1].first, edges[i].first});
  }
  return unite(std::move(captures));
}

void notice_missing_kernels(Profile& profile) {
  const GpuActivity& gpu = profile.main().gpu;
  std::vector<uint64_t> ran;
  ran.reserve(gpu.events.size());
  for (const DeviceEvent& event : gpu.events) ran.push_back(event.correlation);
  std::ranges::sort(ran);
  const IntervalSet captures = graph_captures(gpu, profile.names);
  auto runs_on_host = names_with(profile.names, "HostFunc");
  size_t launches = 0;
  size_t missing = 0;
  for (const CudaCall& call : gpu.calls) {
    const bool launches_work = call.effect == CallEffect::kLaunch || call.effect == CallEffect::kGraphLaunch;
    if (!launches_work || call.correlation == 0 || runs_on_host[call.name] || begins_in(captures, call))
      continue;
    ++launches;
    if (!std::ranges::binary_search(ran, call.correlation)) ++missing;
  }
  if (missing == 0 || static_cast<double>(missing) < kMinMissingKernelShare * static_cast<double>(launches))
    return;
  profile.notices.push_back(fmt::format(
      "Rank {}: {} of {} launches have no kernel in the trace, so {}. Look for a warning from CUPTI or "
      "Kineto in the job's log.",
      profile.rank, missing, launches,
      missing == launches ? "GPU capture failed, and the kernels' times are unknown"
                          : "GPU capture was incomplete, and the GPU was busier than this report shows"));
}

void notice_stalled_launches(Profile& profile) {
  const GpuActivity& gpu = profile.main().gpu;
  std::vector<const CudaCall*> stalled;
  for (const CudaCall& call : gpu.calls) {
    if (call.effect == CallEffect::kLaunch && call.length() >= kMinStalledLaunch) stalled.push_back(&call);
  }
  if (stalled.empty() || gpu.events.empty()) return;
  std::vector<Interval> work;
  for (const DeviceEvent& event : gpu.events) {
    if (event.kind != DeviceEventKind::kSync) work.push_back({event.start, event.end});
  }
  const IntervalSet busy = unite(std::move(work));
  // A launch that blocks while the GPU works is waiting for a full queue, which is normal.
  std::erase_if(stalled,
                [&](const CudaCall* call) { return length_within(busy, *call) * 2 > call->length(); });
  if (stalled.empty()) return;
  Nanos total{};
  for (const CudaCall* call : stalled) total += call->length();
  profile.notices.push_back(fmt::format(
      "Rank {}: {} launch call{} took {} while the GPU was idle, as a first call does when it loads a "
      "library's kernels. The figures include that time, so profile after a warm-up.",
      profile.rank, stalled.size(), stalled.size() == 1 ? "" : "s", readable_time(total)));
}

}  // namespace

void add_launch_notices(Profile& profile) {
  if (profile.main().gpu.calls.empty()) return;
  notice_missing_kernels(profile);
  notice_stalled_launches(profile);
}

}  // namespace torchprof

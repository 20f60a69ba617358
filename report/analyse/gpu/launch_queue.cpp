#include <queue>

#include "report/analyse/gpu/devices.h"
#include "report/analyse/host/steps.h"

namespace torchprof {

std::optional<LaunchFigures> describe_launches(const DeviceWork& work) {
  std::vector<const PlacedEvent*> firsts;  // the first device event of each launch
  for (const Work& each : work) {
    if (each.placed->launch != nullptr) firsts.push_back(each.placed);
  }
  if (firsts.empty()) return std::nullopt;
  std::ranges::stable_sort(
      firsts, {}, [](const PlacedEvent* placed) { return std::pair(placed->launched(), placed->launch); });
  const auto same_launch = [](const PlacedEvent* a, const PlacedEvent* b) { return a->launch == b->launch; };
  firsts.erase(std::unique(firsts.begin(), firsts.end(), same_launch), firsts.end());

  std::vector<Nanos> delays;
  std::vector<int64_t> depths;
  std::priority_queue<Nanos, std::vector<Nanos>, std::greater<>> waiting_until;
  for (const PlacedEvent* placed : firsts) {
    delays.push_back(std::max(placed->event->start - placed->launch->call->end, Nanos()));
    while (!waiting_until.empty() && waiting_until.top() <= placed->launched()) waiting_until.pop();
    waiting_until.push(placed->event->start);
    depths.push_back(std::ssize(waiting_until));
  }
  std::ranges::sort(delays);
  std::ranges::sort(depths);
  return LaunchFigures{firsts.size(), percentile(delays, 50),    percentile(delays, 90),
                       delays.back(), depths[depths.size() / 2], depths.back()};
}

}  // namespace torchprof

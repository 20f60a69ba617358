#include "report/analyse/gpu/device_work.h"

namespace torchprof {

std::map<int32_t, DeviceWork> work_by_device(const Profile& /*profile*/, const Attribution& attribution) {
  const auto class_of = [](const DeviceEvent& event) {
    if (event.kind == DeviceEventKind::kCopy) return WorkClass::kCopy;
    return event.communicates ? WorkClass::kCommunication : WorkClass::kCompute;
  };
  std::map<int32_t, DeviceWork> devices;
  for (const ProcessAttribution& source : attribution) {
    for (const PlacedEvent& placed : source.events()) {
      if (placed.is_work())
        devices[placed.event->device].push_back({*placed.event, &placed, &source, class_of(*placed.event)});
    }
  }
  for (auto& [device, work] : devices) std::ranges::stable_sort(work, {}, &Work::start);
  return devices;
}

IntervalSet gpu_windows(const Profile& profile) {
  std::vector<Interval> all;
  for (const Process& process : profile.processes)
    all.insert(all.end(), process.gpu.windows.begin(), process.gpu.windows.end());
  return unite(std::move(all));
}

GpuSteps::GpuSteps(const Profile& profile, const IntervalSet& typical) {
  const IntervalSet windows = gpu_windows(profile);
  for (const Step* step : steps_in_time_order(profile.loop)) {
    if (!covers(windows, *step)) continue;
    covered_.push_back(step);
    if (covers(typical, *step)) typical_.push_back(step);
  }
  std::ranges::sort(typical_);
}

}  // namespace torchprof

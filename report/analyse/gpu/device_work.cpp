#include "report/analyse/gpu/device_work.h"

namespace torchprof {

std::map<int32_t, DeviceWork> work_by_device(const Selection& selection) {
  const auto class_of = [](const DeviceEvent& event) {
    if (event.kind == DeviceEventKind::kCopy) return WorkClass::kCopy;
    return event.communicates ? WorkClass::kCommunication : WorkClass::kCompute;
  };
  std::map<int32_t, DeviceWork> devices;
  for (const ProcessSelection& part : selection.processes) {
    part.each_work([&](const PlacedEvent& placed) {
      devices[placed.event->device].push_back(
          {*placed.event, &placed, &part.source(), class_of(*placed.event)});
    });
  }
  for (auto& [device, work] : devices) std::ranges::stable_sort(work, {}, &Work::start);
  return devices;
}

}  // namespace torchprof

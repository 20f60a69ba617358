#include "report/write/trace/memory_events.h"

namespace torchprof {

void add_memory_events(TraceEvents& events, const Process& process, int64_t pid) {
  const std::string instant = R"({"ph":"i","s":"t","cat":"cpu_instant_event",)";
  const std::string change = instant + R"("name":"[memory]",)";
  const std::string failure = instant + R"("name":"[OutOfMemory]",)";
  std::map<int64_t, std::string> places;
  const auto begin = [&](const std::string& prefix, Device device, const MemoryMoment& moment) {
    std::string& place = places[moment.tid];
    if (place.empty()) place = place_of(pid, moment.tid);
    events.begin(prefix, place, {moment.time, moment.time});
    events.argument("Device Type", device.type);
    events.argument("Device Id", device.index);
    events.argument("Total Allocated", moment.allocated);
    events.argument("Total Reserved", moment.reserved);
  };
  for (const auto& [device, memory] : process.memory) {
    for (const MemoryEvent& event : memory.events) {
      begin(change, device, event);
      if (event.address != 0) events.argument("Addr", static_cast<int64_t>(event.address));
      events.argument("Bytes", event.bytes);
      events.end();
    }
    for (const OutOfMemory& error : memory.failures) {
      begin(failure, device, error);
      events.argument("Bytes", error.requested);
      events.end();
    }
  }
}

}  // namespace torchprof

#include "report/analyse/gpu/operator_device_time.h"

namespace torchprof {

void add_device_time(const Names& names, const Attribution& attribution, const GpuSteps& steps,
                     std::vector<OperatorTotals>& rows) {
  struct Entry {
    DeviceTime time;
    const PlacedEvent* latest = nullptr;  // so that recursion counts an event once
  };
  std::map<NameIndex, Entry> entries;
  for (const ProcessAttribution& source : attribution) {
    for (const PlacedEvent& placed : source.events()) {
      if (!placed.is_work()) continue;
      const Nanos length = placed.event->length();
      const auto include_in = [&](NameIndex name) {
        Entry& entry = entries[name];
        if (std::exchange(entry.latest, &placed) != &placed) entry.time.inclusive += length;
      };
      if (const auto owner = placed.owner) {
        include_in(*owner);
        entries[*owner].time.own += length;
        if (steps.is_typical(placed.step)) entries[*owner].time.own_in_steps += length;
      }
      if (placed.launch == nullptr) continue;
      for (const SpanPlace place : source.enclosing(*placed.launch))
        include_in(source.process().span(place).name);
    }
  }
  std::map<std::pair<SpanKind, std::string>, size_t> positions;
  for (size_t i = 0; i < rows.size(); ++i) positions[{rows[i].name.kind, rows[i].name.text}] = i;
  for (const auto& [index, entry] : entries) {
    const auto [position, added] = positions.try_emplace({names[index].kind, names[index].text}, rows.size());
    if (added) rows.push_back({names[index]});
    rows[position->second].device = entry.time;
  }
}

}  // namespace torchprof

#include "report/analyse/kernels.h"

#include "report/occupancy.h"

namespace torchprof {

void MeanOccupancy::add(const Work& work) {
  const DeviceEvent& event = *work.placed->event;
  const auto occupancy = occupancy_of(event.shape, find_device(work.source->process().gpu, event.device));
  if (!occupancy || !occupancy->estimated) return;
  sum_ += *occupancy->estimated * static_cast<double>(work.length().count());
  weight_ += static_cast<double>(work.length().count());
}

std::optional<double> MeanOccupancy::mean() const {
  return weight_ > 0 ? std::optional(sum_ / weight_) : std::nullopt;
}

WorkTables total_work(const Names& names, const std::map<int32_t, DeviceWork>& devices,
                      const GpuSteps& steps) {
  struct Entry {
    WorkTotals row;
    bool kernel = false;
    std::map<NameIndex, Nanos> owners;
  };
  std::map<NameIndex, Entry> entries;
  for (const auto& [device, work] : devices) {
    for (const Work& each : work) {
      const DeviceEvent& event = *each.placed->event;
      auto& [row, kernel, owners] = entries[event.name];
      kernel = event.kind == DeviceEventKind::kKernel;
      row.kind = each.kind;
      ++row.count;
      row.total += each.length();
      row.occupancy.add(each);
      row.bytes += event.bytes;
      if (event.bytes != 0) row.time_of_bytes += each.length();
      if (const auto owner = each.placed->owner) owners[*owner] += each.length();
      if (!steps.is_typical(each.placed->step)) continue;
      ++row.count_in_steps;
      row.total_in_steps += each.length();
    }
  }
  WorkTables tables;
  for (auto& [name, entry] : entries) {
    entry.row.name = names[name].text;
    const auto most =
        std::ranges::max_element(entry.owners, {}, [](const auto& owner) { return owner.second; });
    if (most != entry.owners.end()) entry.row.main_operator = names[most->first].text;
    (entry.kernel ? tables.kernels : tables.transfers).push_back(std::move(entry.row));
  }
  for (std::vector<WorkTotals>* rows : {&tables.kernels, &tables.transfers}) {
    std::ranges::sort(*rows, [](const WorkTotals& a, const WorkTotals& b) {
      return std::tie(b.total, a.name) < std::tie(a.total, b.name);
    });
  }
  return tables;
}

}  // namespace torchprof

#include "report/analyse/gpu/kernels.h"

#include <span>

#include "report/model/occupancy.h"

namespace torchprof {

void MeanOccupancy::add(const Work& work) {
  const DeviceEvent& event = *work.placed->event;
  const auto occupancy = occupancy_of(event.shape, work.source->process().gpu.find_device(event.device));
  if (!occupancy || !occupancy->estimated) return;
  sum_ += *occupancy->estimated * static_cast<double>(work.length().count());
  weight_ += static_cast<double>(work.length().count());
}

void MeanOccupancy::add(const MeanOccupancy& other) {
  sum_ += other.sum_;
  weight_ += other.weight_;
}

size_t limit_rows(std::vector<WorkTotals>& rows) {
  constexpr size_t kMaxRows = 2000;
  constexpr size_t kMaxTextBytes = 1'000'000;
  size_t kept = 0;
  for (size_t bytes = 0; kept < std::min(rows.size(), kMaxRows); ++kept) {
    if ((bytes += rows[kept].name.size()) > kMaxTextBytes) break;
  }
  std::map<WorkClass, WorkTotals> others;
  for (const WorkTotals& row : std::span(rows).subspan(kept)) {
    WorkTotals& sum = others.try_emplace(row.kind, WorkTotals{"(others)", row.kind}).first->second;
    sum.count += row.count;
    sum.total += row.total;
    sum.count_in_steps += row.count_in_steps;
    sum.total_in_steps += row.total_in_steps;
    sum.occupancy.add(row.occupancy);
    sum.bytes += row.bytes;
    sum.time_of_bytes += row.time_of_bytes;
  }
  const size_t merged = rows.size() - kept;
  rows.resize(kept);
  for (auto& [kind, sum] : others) rows.push_back(std::move(sum));
  return merged;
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
      row.shortest = std::min(row.shortest, each.length());
      row.longest = std::max(row.longest, each.length());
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
    if (!entry.owners.empty()) entry.row.main_operator = names[largest_entry(entry.owners).first].text;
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

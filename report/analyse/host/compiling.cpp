#include "report/analyse/host/compiling.h"

#include "collector/recording/markers.h"

namespace torchprof {
namespace {

constexpr size_t kMaxRowsPerRegion = 12;

void add_compilations(const Profile& profile, const Process& process, std::vector<CompilationRow>& rows) {
  const std::vector<const Step*> steps = steps_in_time_order(profile.loop);
  for (const Compilation& compilation : process.compilations) {
    CompilationRow& row = rows.emplace_back(CompilationRow{compilation});
    if (const Step* step = step_at(steps, compilation.start)) row.step = step->index;
    row.caller = profile.stacks.users_line(compilation.stack);
  }
}

bool is_region(std::string_view name) {
  return name.starts_with("Torch-Compiled Region") || name == "CompiledFunctionBackward";
}

using TotalsByName = std::map<NameIndex, NamedTotal>;

void add(NamedTotal& totals, Nanos length) {
  ++totals.count;
  totals.total += length;
}

std::vector<NamedTotal> longest(const TotalsByName& totals, const Names& names) {
  std::vector<NamedTotal> rows;
  for (const auto& [name, total] : totals) rows.push_back({names[name].text, total.count, total.total});
  keep_largest(rows, kMaxRowsPerRegion, &NamedTotal::total);
  return rows;
}

struct Region {
  RegionRow row;
  TotalsByName kernels;
  TotalsByName operators;
};

// After a graph break, the next region runs nested in the previous one, so time is charged to the innermost
// region. The time spent compiling a nested region is not charged to the outer region either.
void add_regions(const Names& names, const ProcessAttribution& source, std::map<NameIndex, Region>& regions) {
  const Process& process = source.process();
  NameCache is_region_name(names, is_region);
  std::vector<std::vector<Region*>> innermost;
  for (uint32_t track = 0; track < process.tracks.size(); ++track) {
    const std::vector<Span>& spans = process.tracks[track].spans;
    std::vector<Region*>& around = innermost.emplace_back(spans.size());
    for (uint32_t i = 0; i < spans.size(); ++i) {
      const Span& span = spans[i];
      Region* outer = span.parent == kNoParent ? nullptr : around[span.parent];
      const bool compiles = outer != nullptr && names[span.name].text.starts_with(kCompilingPrefix);
      const Nanos length = process.recorded_length(span);
      around[i] = is_region_name[span.name] ? &regions[span.name] : compiles ? nullptr : outer;
      if (is_region_name[span.name]) add(around[i]->row, length);
      if (outer == nullptr) continue;
      if (is_region_name[span.name] || compiles) {
        outer->row.total -= length;
      } else if (names[span.name].text.starts_with("aten::") &&
                 !names[spans[span.parent].name].text.starts_with("aten::")) {
        add(outer->operators[span.name], length);
      }
    }
  }
  for (const PlacedEvent& placed : source.events()) {
    if (!placed.is_work() || placed.launch == nullptr || !placed.launch->innermost) continue;
    if (Region* region = innermost[placed.launch->innermost->track][placed.launch->innermost->span]) {
      region->row.device_time += placed.event->length();
      add(region->kernels[placed.event->name], placed.event->length());
    }
  }
}

}  // namespace

CompileFigures describe_compiling(const Profile& profile, const Attribution& attribution) {
  CompileFigures figures;
  for (const Process& process : profile.processes) add_compilations(profile, process, figures.compilations);
  for (const CompilationRow& row : figures.compilations) {
    ++figures.totals.count;
    figures.totals.total += row.length();
    if (!row.is_recompilation.value_or(false)) continue;
    ++figures.totals.recompilations;
    figures.totals.recompiling += row.length();
  }
  if (std::ranges::none_of(profile.names, is_region, &Name::text)) return figures;
  std::map<NameIndex, Region> regions;
  for (const ProcessAttribution& source : attribution) add_regions(profile.names, source, regions);
  for (auto& [name, region] : regions) {
    region.row.name = profile.names[name].text;
    region.row.kernels = longest(region.kernels, profile.names);
    region.row.operators = longest(region.operators, profile.names);
    figures.regions.push_back(std::move(region.row));
  }
  std::ranges::stable_sort(figures.regions, std::greater(), &RegionRow::total);
  return figures;
}

}  // namespace torchprof

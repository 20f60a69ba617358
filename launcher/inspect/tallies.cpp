#include "launcher/inspect/tallies.h"

#include <fmt/format.h>

#include "launcher/events/event.h"
#include "report/analyse/code/call_sites.h"
#include "report/analyse/gpu/kernels.h"
#include "report/analyse/host/operators.h"

namespace torchprof::inspector {
namespace {

void add_device_work(const Selection& selection, Tallies& tallies) {
  const bool kernels = tallies.grouping == Grouping::kKernel;
  const WorkTables tables =
      total_work(selection.profile.names, work_by_device(selection), GpuSteps(selection.profile, {}));
  for (const WorkTotals& row : kernels ? tables.kernels : tables.transfers) {
    const Stats stats{.count = static_cast<int64_t>(row.count),
                      .total = row.total,
                      .self = row.total,
                      .shortest = row.shortest,
                      .longest = row.longest};
    const std::string_view kind = kernels ? "kernel" : row.kind == WorkClass::kCopy ? "copy" : "memset";
    tallies.rows[{kernels && tallies.short_names ? short_kernel_name(row.name) : row.name, kind}] += stats;
    tallies.overall += stats;
  }
}

void add_operators(const Selection& selection, Tallies& tallies) {
  const RowsBy rows_by = tallies.grouping == Grouping::kShape ? RowsBy::kShape : RowsBy::kName;
  const OperatorTable table = total_operators(selection, {}, rows_by);
  const auto add = [&](const Label& label, Stats stats) {
    tallies.rows[label] += stats;
    // Totals and inclusive device times overlap between rows, so summing them would count time twice.
    stats.total = {};
    stats.device_total = stats.device;
    tallies.overall += stats;
  };
  for (const OperatorTotals& row : table.rows) {
    add({row.name.text, kind_of(row.name), row.shapes}, {.count = static_cast<int64_t>(row.count),
                                                         .total = row.total,
                                                         .self = row.self,
                                                         .device = row.device.own,
                                                         .device_total = row.device.inclusive});
    tallies.has_detail |= !row.shapes.empty();
  }
  if (const auto time = table.unowned_device_time)
    add({"(outside any operator)", "other"}, {.device = *time, .device_total = *time});
  tallies.overall.total += time_in_spans(selection, rows_by);
}

Stats stats_of(const Cost& cost, const Cost& self) {
  const Passes& passes = cost.recorded;
  return {.count = static_cast<int64_t>(passes.forward.count),
          .backward_count = static_cast<int64_t>(passes.backward.count),
          .total = passes.host(),
          .backward = passes.backward.host,
          .self = self.recorded.host(),
          .device = passes.device()};
}

void add_lines(const Profile& profile, const std::vector<CallSite>& sites, Tallies& tallies) {
  CodeFigures code;
  total_lines(profile, sites, sites.size(), code);
  for (const LineRow& row : code.lines) {
    const Frame& frame = row.frame;
    const Label label{describe_line(frame), "line", frame.line == 0 ? frame.function : "", frame.file,
                      frame.line};
    tallies.rows[label] += stats_of(row.cost, row.cost);
    tallies.lines.try_emplace(label, LineRow{frame, row.own_line});
    tallies.has_detail = true;
  }
  for (const UnlistedLines& row : code.unlisted_lines)
    tallies.rows[{"(no line of yours)", "other"}] += stats_of(row.cost, row.cost);
}

void add_modules(const Stacks& stacks, const std::vector<CallSite>& sites, Tallies& tallies) {
  for (const ModuleRow& row : total_modules(stacks, sites, stacks.module_count())) {
    tallies.rows[{row.module.full_path(), "module", row.module.type, row.module.path}] +=
        stats_of(row.cost, row.self);
    tallies.has_detail = true;
  }
  for (const CallSite& site : sites) {
    if (site.module == ModuleIndex::kNone)
      tallies.rows[{"(outside any module)", "other"}] += stats_of(site.cost, site.cost);
  }
}

void add_code(const Selection& selection, Tallies& tallies) {
  std::vector<CallSite> sites = total_call_sites(selection, {});
  std::erase_if(sites, [](const CallSite& site) { return stats_of(site.cost, site.cost) == Stats(); });
  for (const CallSite& site : sites) tallies.overall += stats_of(site.cost, site.cost);
  tallies.backward_known &= is_backward_known(selection.profile, sites);
  if (tallies.grouping == Grouping::kLine) return add_lines(selection.profile, sites, tallies);
  add_modules(selection.profile.stacks, sites, tallies);
}

}  // namespace

Stats& Stats::operator+=(const Stats& other) {
  count += other.count;
  backward_count += other.backward_count;
  total += other.total;
  backward += other.backward;
  self += other.self;
  device += other.device;
  device_total += other.device_total;
  shortest = std::min(shortest, other.shortest);
  longest = std::max(longest, other.longest);
  return *this;
}

void Tallies::add(const Selection& selection) {
  has_gpu_data |= selection.has_gpu_data;
  if (grouping == Grouping::kKernel || grouping == Grouping::kTransfer)
    return add_device_work(selection, *this);
  if (grouping == Grouping::kOperator || grouping == Grouping::kShape) return add_operators(selection, *this);
  add_code(selection, *this);
}

std::string describe_line(const Frame& frame) {
  return frame.line > 0 ? fmt::format("{}:{}", frame.file, frame.line) : frame.file;
}

}  // namespace torchprof::inspector

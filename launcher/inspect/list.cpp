// `torchprof list` prints the input's ranks, steps, ranges and devices.
#include "launcher/events/event.h"
#include "launcher/inspect/commands.h"
#include "launcher/inspect/tallies.h"
#include "report/analyse/gpu/devices.h"
#include "report/analyse/host/steps.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kListRowsShown = 20;  // per table

struct GpuTotals {
  int64_t kernels = 0;
  Nanos time{};  // includes copies and memsets

  void add(const Event& event) {
    kernels += event.is_kernel() ? 1 : 0;
    time += event.time().length();
  }
};

struct Listing {
  const InspectOptions& options;
  const Query& query;
  std::vector<Row> ranks;
  std::vector<Row> steps;
  std::vector<Row> ranges;
  std::vector<Row> devices;

  void add(const Selection& selection);
  void add_ranges(const Selection& selection);
  void add_devices(const Selection& selection);
};

void Listing::add(const Selection& selection) {
  const Profile& profile = selection.profile;
  GpuTotals in_rank;
  std::map<const Step*, GpuTotals> by_step;
  each_event(selection, Family::kDevice, [&](const Event& event) {
    if (!event.device->is_work() || !event.is_selected()) return;
    in_rank.add(event);
    by_step[event.device->step].add(event);
  });
  std::vector<Interval> in_window;
  for (const ProcessSelection& part : selection.processes)
    std::ranges::copy(intersect(part.range_time(), part.time()), std::back_inserter(in_window));
  in_window = unite(std::move(in_window));

  const IntervalSet captured = gpu_windows(profile);
  const std::vector<StepRow> rows = list_steps(profile, selection.attribution, group_steps(profile));
  int64_t listed = 0;
  int64_t recorded = 0;
  for (const Step* step : query.steps()) {
    if (!options.window.empty() && length_within(in_window, *step) == Nanos()) continue;
    const StepRow& row = rows[static_cast<size_t>(step - profile.loop.steps.data())];
    const bool on_gpu = step->start_known && covers(captured, *step);
    const GpuTotals launched = on_gpu ? by_step[step] : GpuTotals();
    ++listed;
    recorded += row.recorded ? 1 : 0;
    steps.push_back({int64_t{profile.rank}, step->index,
                     cell_if(step->start_known, Instant{step->start - query.started()}),
                     cell_if(step->start_known, row.time.length()), row.recorded, row.warmup,
                     cell_if(on_gpu, launched.kernels), cell_if(on_gpu, launched.time)});
  }
  const Process& main = profile.main();
  ranks.push_back({int64_t{profile.rank}, cell_if(!main.host.empty(), main.host), main.pid,
                   std::ssize(profile.processes), listed, recorded,
                   total_length(options.window.empty() ? selection.processes.front().time() : in_window),
                   cell_if(selection.has_gpu_data, in_rank.kernels),
                   cell_if(selection.has_gpu_data, in_rank.time)});
  add_ranges(selection);
}

void Listing::add_ranges(const Selection& selection) {
  const Profile& profile = selection.profile;
  Tallies tallies{Grouping::kOperator};
  tallies.add(selection);
  // A step that was not recorded in full still has host time per range, but no GPU time.
  for (const Step* step : query.steps()) {
    if (options.steps.empty() || !options.window.empty() || profile.recorded(*step) || !step->ranges)
      continue;
    tallies.has_gpu_data = false;
    for (const StepRange& range : *step->ranges)
      tallies.rows[{profile.names[range.name].text, "range"}] += {.count = range.calls, .total = range.total};
  }
  const size_t first = ranges.size();
  for (const auto& [label, stats] : tallies.rows) {
    if (label.kind != "range" || known_name_of(label.name) == KnownName::kProfilerStep) continue;
    ranges.push_back({int64_t{profile.rank}, stats.count, stats.total,
                      cell_if(stats.count > 0, stats.total / std::max<int64_t>(stats.count, 1)),
                      cell_if(tallies.has_gpu_data, stats.device_total), label.name});
  }
  std::stable_sort(ranges.begin() + static_cast<ptrdiff_t>(first), ranges.end(),
                   [](const Row& a, const Row& b) { return std::get<Nanos>(a[2]) > std::get<Nanos>(b[2]); });
}

void Listing::add_devices(const Selection& selection) {
  const Profile& profile = selection.profile;
  for (const auto& [device, work] : work_by_device(selection)) {
    const Breakdown times = describe_device(profile, work, GpuSteps(profile, {}), {}).times;
    devices.push_back({int64_t{profile.rank}, int64_t{device}, times.span(), times.busy, times.idle,
                       times.compute, times.communication, times.exposed_communication,
                       times.exposed_copies});
  }
}

}  // namespace

void list(const InspectOptions& options, Query& query, Output& output) {
  if (!options.table.empty()) return summary_table(options, query, output);
  Listing listing{options, query};
  query.accept_unrecorded_steps();
  query.each_rank([&](const Selection& selection) {
    listing.add(selection);
    if (!query.is_filtered()) listing.add_devices(selection);
  });

  const Column rank{"rank", query.has_several_ranks() ? "rank" : ""};
  const Column kernels{"kernels", "kernels"};
  const Column device{"inclusive_device_us", "device"};
  std::vector<Table> tables = {
      {"ranks",
       query.is_filtered() ? "Ranks (" + query.scope() + ")" : "Ranks",
       {{"rank", "rank"},
        {"host", "host"},
        {"pid", "pid"},
        {"processes", "processes"},
        {"steps", "steps"},
        {"recorded_steps", "in full"},
        {"recorded_us", "recorded"},
        kernels,
        device}},
      {"steps",
       listing.steps.empty() ? "No steps" : "Steps",
       {rank,
        {"index", "step"},
        {"start_us", "start"},
        {"dur_us", "time"},
        {"recorded", "in full"},
        {"warmup", "warm-up"},
        kernels,
        device}},
      {"ranges",
       listing.ranges.empty() ? "No ranges" : "Ranges",
       {rank, {"count", "count"}, {"total_us", "total"}, {"mean_us", "mean"}, device, {"name", "name"}}}};
  tables[0].set_rows(std::move(listing.ranks), output.limit(kListRowsShown));
  tables[1].set_rows(std::move(listing.steps), output.limit(kListRowsShown));
  tables[2].set_rows(std::move(listing.ranges), output.limit(kListRowsShown));
  if (!listing.devices.empty()) {
    tables.push_back({"devices",
                      "Devices",
                      {rank,
                       {"device", "device"},
                       {"span_us", "span"},
                       {"busy_us", "busy"},
                       {"idle_us", "idle"},
                       {"compute_us", "compute"},
                       {"comm_us", "communication"},
                       {"exposed_comm_us", "exposed"},
                       {"exposed_copy_us", "exposed copies"}}});
    tables.back().set_rows(std::move(listing.devices), output.limit(kListRowsShown));
  }
  output.write(tables);
}

}  // namespace torchprof::inspector

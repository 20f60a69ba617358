// The tables of kernels, transfers and devices.
#include "report/model/kernel_names.h"
#include "report/tables/table.h"

namespace torchprof {
namespace {

void write_breakdown(RowWriter& out, const Breakdown& times) {
  out.field("span_us", times.span());
  out.field("busy_us", times.busy);
  out.field("idle_us", times.idle);
  out.field("compute_us", times.compute);
  out.field("comm_us", times.communication);
  out.field("exposed_comm_us", times.exposed_communication);
  out.field("copy_us", times.copies);
  out.field("exposed_copy_us", times.exposed_copies);
}

void write_idle(RowWriter& out, const std::vector<IdleRow>& rows) {
  out.list("idle_reasons", rows, [](RowWriter& out, const IdleRow& row) {
    out.field("reason", wording_of(row.reason).key);
    out.field("label", wording_of(row.reason).label);
    out.field("total_us", row.time);
    out.list("host", row.host, [](RowWriter& out, const auto& part) {
      out.field("name", part.first);
      out.field("total_us", part.second);
    });
  });
}

void write_launches(RowWriter& out, const LaunchFigures& launches) {
  out.field("count", launches.launches);
  out.field("median_delay_us", launches.median_delay);
  out.field("p90_delay_us", launches.p90_delay);
  out.field("max_delay_us", launches.max_delay);
  out.field("median_queue_depth", launches.median_depth);
  out.field("max_queue_depth", launches.max_depth);
}

void write_work(RowWriter& out, const RankSummary& rank, const WorkTotals& row) {
  out.field("name", row.name);
  out.field("count", row.count);
  out.field("total_us", row.total);
  out.field("step_count", rank.per_gpu_step(static_cast<double>(row.count_in_steps)));
  out.field("step_total_us", rank.per_gpu_step(row.total_in_steps));
  out.field("operator", row.main_operator);
  write_slack(out, rank.critical_path.kernels, row.name);
}

void write_roof(RowWriter& out, const RankSummary& rank, const DeviceRoof& roof) {
  const Peaks& peaks = roof.peaks;
  const auto source_name = [](PeakSource source) {
    return known_if(source != PeakSource::kUnknown, kPeakSourceNames.at(static_cast<size_t>(source)));
  };
  out.field("precision", roof.main_precision == Precision::kUnknown
                             ? std::nullopt
                             : std::optional(kPrecisionNames.at(static_cast<size_t>(roof.main_precision))));
  out.field("peak_flops_per_s",
            known_if(peaks.roof(roof.main_precision) > 0, 1e9 * peaks.roof(roof.main_precision)));
  out.field("peak_flops_source", source_name(peaks.flops_source));
  out.field("peak_bytes_per_s", known_if(peaks.bytes > 0, 1e9 * peaks.bytes));
  out.field("peak_bytes_source", source_name(peaks.bytes_source));
  std::vector<std::pair<std::string_view, KindTime>> kinds;
  for (size_t i = 0; i < roof.kinds.size(); ++i) {
    if (roof.kinds[i].total > Nanos()) kinds.emplace_back(kWorkKindNames[i], roof.kinds[i]);
  }
  out.list("classes", kinds, [&](RowWriter& out, const auto& kind) {
    out.field("name", kind.first);
    out.field("total_us", kind.second.total);
    out.field("step_us", rank.per_gpu_step(kind.second.in_steps));
  });
}

void write_device(RowWriter& out, const RankSummary& rank, const DeviceFigures& device) {
  out.field("device", device.device);
  out.field("name", device.name);
  write_breakdown(out, device.times);
  out.field("events", device.events);
  out.field("orphans", device.orphans);
  out.field("occupancy", device.occupancy);
  out.field("mfu", rank.mfu(device.device));
  write_roof(out, rank, rank.roofs.at(device.device));
  write_idle(out, device.idle);
  out.object("launches", device.launches.has_value(),
             [&](RowWriter& out) { write_launches(out, *device.launches); });
  out.object("per_step", device.step_times.has_value(), [&](RowWriter& out) {
    write_breakdown(out, *device.step_times);
    write_idle(out, device.step_idle);
  });
  out.list("steps", device.steps, [](RowWriter& out, const StepBreakdown& step) {
    out.field("index", step.index);
    write_breakdown(out, step.times);
  });
}

void write_kernel(RowWriter& out, const RankSummary& rank, const WorkTotals& kernel) {
  write_work(out, rank, kernel);
  out.field("short_name", short_kernel_name(kernel.name));
  out.field("kind", kernel.kind == WorkClass::kCommunication ? "communication" : "compute");
  out.field("occupancy", kernel.occupancy.mean());
}

void write_transfer(RowWriter& out, const RankSummary& rank, const WorkTotals& transfer) {
  write_work(out, rank, transfer);
  out.field("kind", transfer.kind == WorkClass::kCopy ? "copy" : "memset");
  out.field("bytes", known_if(transfer.bytes != 0, transfer.bytes));
  const auto nanos = static_cast<double>(transfer.time_of_bytes.count());
  out.field("gb_per_s",
            nanos > 0 ? std::optional(static_cast<double>(transfer.bytes) / nanos) : std::nullopt);
}

void write_device_state(RowWriter& out, const RankSummary& /*rank*/, const DeviceStateFigures& state) {
  out.field("device", state.device);
  out.field("measured_us", state.measured);
  out.field("in_loop", state.in_loop);
  out.field("busy_share", state.busy_share);
  out.field("clock_mhz", state.clock_mhz);
  out.field("max_clock_mhz", state.max_clock_mhz);
  out.field("watts", state.watts);
  out.field("limit_watts", state.limit_watts);
  out.field("max_celsius", state.celsius);
  out.field("max_memory_bytes", state.memory_bytes);
  out.field("other_processes", state.other_processes);
  out.field("joules", state.joules);
  out.field("step_joules", state.joules_per_step);
  std::vector<std::pair<std::string_view, double>> limits;
  for (size_t i = 0; i < kClockLimits; ++i) {
    if (state.limited[i] > 0) limits.emplace_back(kClockLimitNames[i], state.limited[i]);
  }
  out.list("clock_limits", limits, [](RowWriter& out, const auto& limit) {
    out.field("reason", limit.first);
    out.field("share", limit.second);
  });
}

}  // namespace

RankTables gpu_tables() {
  return {table("kernels", write_kernel, &RankSummary::kernels),
          table("transfers", write_transfer, &RankSummary::transfers),
          table("devices", write_device, &RankSummary::devices),
          table("device_states", write_device_state, &RankSummary::device_states)};
}

}  // namespace torchprof

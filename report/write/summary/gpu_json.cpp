#include "report/write/summary/gpu_json.h"

#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

void write_breakdown(Json& json, const Breakdown& times) {
  json.field("span_us", times.span());
  json.field("busy_us", times.busy);
  json.field("idle_us", times.idle);
  json.field("compute_us", times.compute);
  json.field("comm_us", times.communication);
  json.field("exposed_comm_us", times.exposed_communication);
  json.field("copy_us", times.copies);
  json.field("exposed_copy_us", times.exposed_copies);
}

void write_idle(Json& json, const std::vector<IdleRow>& rows) {
  json.array("idle_reasons", [&] {
    for (const IdleRow& row : rows) {
      json.object([&] {
        json.field("reason", wording_of(row.reason).key);
        json.field("label", wording_of(row.reason).label);
        json.field("total_us", row.time);
        json.array("host", [&] {
          for (const auto& part : row.host) {
            json.object([&] {
              json.field("name", part.first);
              json.field("total_us", part.second);
            });
          }
        });
      });
    }
  });
}

void write_launches(Json& json, const LaunchFigures& launches) {
  json.field("count", launches.launches);
  json.field("median_delay_us", launches.median_delay);
  json.field("p90_delay_us", launches.p90_delay);
  json.field("max_delay_us", launches.longest_delay);
  json.field("median_queue_depth", launches.median_depth);
  json.field("max_queue_depth", launches.greatest_depth);
}

void write_totals(Json& json, const RankSummary& rank, const WorkTotals& row) {
  json.field("name", row.name);
  json.field("count", row.count);
  json.field("total_us", row.total);
  json.field("step_count", rank.per_gpu_step(static_cast<double>(row.count_in_steps)));
  json.field("step_total_us", rank.per_gpu_step(row.total_in_steps));
  json.field("operator", row.main_operator);
}

}  // namespace

void write_device(Json& json, const RankSummary& /*rank*/, const DeviceFigures& device) {
  json.field("device", device.device);
  json.field("name", device.name);
  write_breakdown(json, device.times);
  json.field("events", device.events);
  json.field("orphans", device.orphans);
  json.field("occupancy", device.occupancy);
  write_idle(json, device.idle);
  json.key("launches");
  device.launches ? json.object([&] { write_launches(json, *device.launches); }) : json.value(std::nullopt);
  json.key("per_step");
  if (const auto& times = device.step_times) {
    json.object([&] {
      write_breakdown(json, *times);
      write_idle(json, device.step_idle);
    });
  } else {
    json.value(std::nullopt);
  }
  json.array("steps", [&] {
    for (const StepBreakdown& step : device.steps) {
      json.object([&] {
        json.field("index", step.index);
        write_breakdown(json, step.times);
      });
    }
  });
}

void write_kernel(Json& json, const RankSummary& rank, const WorkTotals& kernel) {
  write_totals(json, rank, kernel);
  json.field("short_name", short_kernel_name(kernel.name));
  json.field("kind", kernel.kind == WorkClass::kCommunication ? "communication" : "compute");
  json.field("occupancy", kernel.occupancy.mean());
}

void write_transfer(Json& json, const RankSummary& rank, const WorkTotals& transfer) {
  write_totals(json, rank, transfer);
  json.field("kind", transfer.kind == WorkClass::kCopy ? "copy" : "memset");
  json.field("bytes", transfer.bytes != 0 ? std::optional(transfer.bytes) : std::nullopt);
  const auto nanos = static_cast<double>(transfer.time_of_bytes.count());
  json.field("gb_per_s",
             nanos > 0 ? std::optional(static_cast<double>(transfer.bytes) / nanos) : std::nullopt);
}

}  // namespace torchprof

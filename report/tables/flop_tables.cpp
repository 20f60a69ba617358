// The tables of FLOPs: by rank, by operator and shape, by range and by module.
#include "report/tables/table.h"

namespace torchprof {
namespace {

// Says why a call's FLOPs were not counted. The names are in the order of FlopStatus.
std::optional<std::string_view> reason(std::optional<FlopStatus> status) {
  constexpr std::array kReasons = {"",           "no work",    "unknown inputs", "sparse",
                                   "no formula", "unfinished", "graph replay"};
  if (!status || *status == FlopStatus::kCounted) return std::nullopt;
  return kReasons.at(static_cast<size_t>(*status));
}

std::optional<double> per_second(double amount, Nanos time) {
  if (time <= Nanos()) return std::nullopt;
  return std::round(amount / std::chrono::duration<double>(time).count());
}

void write_flop_total(RowWriter& out, const RankSummary& rank, const FlopTotal& total) {
  out.field("flops", total.flops().if_positive());
  out.field("forward_flops", total.forward.if_positive());
  out.field("backward_flops", total.backward.if_positive());
  out.field("step_flops", (total.in_steps / rank.typical_steps()).if_positive());
  out.field("left_out_calls", total.left_out);
  out.field("left_out_calls_in_steps", total.left_out_in_steps);
}

void write_rank_flops(RowWriter& out, const RankSummary& rank) {
  const FlopFigures& figures = rank.flops;
  write_flop_total(out, rank, figures.total);
  out.field("flops_per_s", per_second(figures.rate.flops, figures.rate.time));
  out.field("time", figures.in_device_time ? "device" : "host");
  out.field("counted_us", figures.counted_time);
  out.field("uncounted_us", figures.uncounted_time);
  out.field("counted_shapes", figures.counted_shapes);
  out.list("left_out", figures.left_out, [](RowWriter& out, const LeftOut& row) {
    out.field("name", row.name);
    out.field("reason", reason(row.status));
    out.field("count", row.count);
  });
}

void write_shape(RowWriter& out, const RankSummary& rank, const ShapeTotals& row) {
  out.field("name", row.name);
  out.field("shapes", row.shapes);
  out.field("dtypes", if_known(row.dtypes));
  out.field("device", if_known(row.device.name()));
  out.field("count", row.count);
  out.field("host_us", row.host);
  out.field("device_us", known_if(rank.has_gpu_data, row.on_device));
  out.field("flops", row.flops.if_positive());
  out.field("flops_per_s", row.status ? per_second(row.rate.flops, row.rate.time) : std::nullopt);
  out.field("bytes", row.bytes.if_positive());
  out.field("bytes_per_s", row.bytes.known() ? per_second(row.rate.bytes, row.rate.time) : std::nullopt);
  out.field("reason", reason(row.status));
  const RoofShare roof = row.roof.value_or(RoofShare());
  out.field("roof_share", known_if(row.roof.has_value(), roof.share));
  out.field("bound",
            known_if<std::string_view>(row.roof.has_value(), roof.memory_bound ? "memory" : "compute"));
  out.field("lost_us", known_if(row.roof.has_value(), roof.lost));
  out.field("step_lost_us", row.roof ? rank.per_gpu_step(roof.lost_in_steps) : std::nullopt);
}

void write_range(RowWriter& out, const RankSummary& rank, const RangeFlops& row) {
  out.field("name", row.name);
  write_flop_total(out, rank, row.total);
  out.field("performed_flops", row.total.performed.if_positive());
  out.field("bytes", row.total.bytes.if_positive());
}

void write_module_flops(RowWriter& out, const RankSummary& rank, const ModuleFlops& row) {
  out.field("model", row.module.model);
  out.field("path", row.module.path);
  out.field("type", row.module.type);
  write_flop_total(out, rank, row.total);
}

}  // namespace

RankTables flop_tables() {
  return {one_row_per_rank("flops", write_rank_flops),
          table("shapes", write_shape, &RankSummary::flops, &FlopFigures::shapes),
          table("range_flops", write_range, &RankSummary::flops, &FlopFigures::ranges),
          table("module_flops", write_module_flops, &RankSummary::flops, &FlopFigures::modules)};
}

}  // namespace torchprof

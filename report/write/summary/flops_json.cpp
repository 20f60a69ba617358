#include "report/write/summary/flops_json.h"

namespace torchprof {
namespace {

std::optional<std::string_view> reason(std::optional<FlopStatus> verdict) {
  switch (verdict.value_or(FlopStatus::kCounted)) {
    case FlopStatus::kCounted:
      return std::nullopt;
    case FlopStatus::kNoWork:
      return "no work";
    case FlopStatus::kUnknownInputs:
      return "unknown inputs";
    case FlopStatus::kSparse:
      return "sparse";
    case FlopStatus::kNoFormula:
      return "no formula";
    case FlopStatus::kUnfinished:
      return "unfinished";
    case FlopStatus::kGraphReplay:
      return "graph replay";
  }
  return std::nullopt;
}

std::optional<double> per_second(double amount, Nanos time) {
  if (time <= Nanos()) return std::nullopt;
  return std::round(amount / std::chrono::duration<double>(time).count());
}

void write_total(Json& json, const RankSummary& rank, const FlopTotal& total) {
  json.field("flops", total.flops().if_positive());
  json.field("forward_flops", total.forward.if_positive());
  json.field("backward_flops", total.backward.if_positive());
  const int64_t steps = rank.loop ? rank.loop->typical_steps : 0;
  json.field("step_flops", (total.in_steps / steps).if_positive());
  json.field("left_out_calls", total.left_out);
  json.field("left_out_calls_in_steps", total.left_out_in_steps);
}

void write_rank(Json& json, const RankSummary& rank) {
  const FlopFigures& figures = rank.flops;
  json.field("rank", rank.rank);
  write_total(json, rank, figures.total);
  json.field("flops_per_s", per_second(figures.rate.flops, figures.rate.time));
  json.field("time", figures.in_device_time ? "device" : "host");
  json.field("counted_us", figures.counted_time);
  json.field("uncounted_us", figures.uncounted_time);
  json.field("counted_shapes", figures.counted_shapes);
  json.array("left_out", [&] {
    for (const LeftOut& row : figures.left_out) {
      json.object([&] {
        json.field("name", row.name);
        json.field("reason", reason(row.verdict));
        json.field("count", row.count);
      });
    }
  });
}

void write_shape(Json& json, const RankSummary& rank, const ShapeTotals& row) {
  json.field("name", row.name);
  json.field("shapes", row.shapes);
  json.field("dtypes", if_known(row.dtypes));
  json.field("device", if_known(row.device.name()));
  json.field("count", row.count);
  json.field("host_us", row.host);
  json.field("device_us", rank.has_gpu_data ? std::optional(row.on_device) : std::nullopt);
  json.field("flops", row.flops.if_positive());
  json.field("flops_per_s", per_second(row.rate.flops, row.rate.time));
  json.field("bytes", row.bytes.if_positive());
  json.field("bytes_per_s", row.bytes.known() ? per_second(row.rate.bytes, row.rate.time) : std::nullopt);
  json.field("reason", reason(row.verdict));
}

void write_range(Json& json, const RankSummary& rank, const RangeFlops& row) {
  json.field("name", row.name);
  write_total(json, rank, row.total);
}

void write_module_flops(Json& json, const RankSummary& rank, const ModuleFlops& row) {
  json.field("model", row.module.model);
  json.field("path", row.module.path);
  json.field("type", row.module.type);
  write_total(json, rank, row.total);
}

template <typename Rows>
auto rows_of(Rows FlopFigures::*member) {
  return [member](const RankSummary& rank) -> const Rows& { return rank.flops.*member; };
}

}  // namespace

void write_flops(Json& json, const Summary& summary) {
  json.array("flops", [&] {
    for (const RankSummary& rank : summary.ranks) json.object([&] { write_rank(json, rank); });
  });
  table(json, "shapes", summary, rows_of(&FlopFigures::shapes), write_shape);
  table(json, "range_flops", summary, rows_of(&FlopFigures::ranges), write_range);
  table(json, "module_flops", summary, rows_of(&FlopFigures::modules), write_module_flops);
}

}  // namespace torchprof

#include "report/write/summary/code_json.h"

#include "report/symbolize/source_text.h"

namespace torchprof {
namespace {

// A cost over all that was recorded, or per typical step. Each figure is null where it is unknown.
class Basis {
 public:
  Basis(Json& json, const RankSummary& rank, bool per_step) : json_(json), per_step_(per_step) {
    host_divisor_ = !per_step ? 1 : rank.loop ? rank.loop->typical_steps : 0;
    device_divisor_ = !rank.has_gpu_data ? 0 : per_step ? rank.typical_gpu_steps : 1;
  }

  [[nodiscard]] const Passes& of(const Cost& cost) const { return per_step_ ? cost.in_steps : cost.recorded; }
  void host(const char* name, Nanos time, bool known = true) const {
    mean(name, time, known ? host_divisor_ : 0);
  }
  void device(const char* name, Nanos time, bool known = true) const {
    mean(name, time, known ? device_divisor_ : 0);
  }
  void count(const char* name, uint64_t calls, bool known = true) const {
    key(name);
    if (!known || host_divisor_ == 0) return json_.value(std::nullopt);
    if (!per_step_) return json_.value(calls);
    json_.value(static_cast<double>(calls) / static_cast<double>(host_divisor_));
  }

 private:
  void key(const char* name) const { json_.key(std::string(per_step_ ? "step_" : "") + name); }
  void mean(const char* name, Nanos time, int64_t divisor) const {
    key(name);
    divisor > 0 ? json_.value(time / divisor) : json_.value(std::nullopt);
  }

  Json& json_;
  bool per_step_;
  int64_t host_divisor_ = 0;
  int64_t device_divisor_ = 0;
};

std::array<Basis, 2> bases(Json& json, const RankSummary& rank) {
  return {Basis(json, rank, false), Basis(json, rank, true)};
}

void write_totals(Json& json, const RankSummary& rank, const Cost& cost) {
  for (const Basis& basis : bases(json, rank)) {
    basis.host("total_us", basis.of(cost).host());
    basis.device("device_us", basis.of(cost).device());
  }
}

void write_passes(Json& json, const RankSummary& rank, const Cost& cost, bool backward_known) {
  write_totals(json, rank, cost);
  for (const Basis& basis : bases(json, rank)) {
    const auto& [forward, backward] = basis.of(cost);
    basis.count("count", forward.count);
    basis.host("forward_us", forward.host);
    basis.device("forward_device_us", forward.device);
    basis.count("backward_count", backward.count, backward_known);
    basis.host("backward_us", backward.host, backward_known);
    basis.device("backward_device_us", backward.device, backward_known);
  }
}

void write_line_operator(Json& json, const RankSummary& rank, const LineOperator& row) {
  json.field("name", row.name);
  json.field("backward", row.backward);
  for (const Basis& basis : bases(json, rank))
    basis.count("count", basis.of(row.cost).forward.count + basis.of(row.cost).backward.count);
  write_totals(json, rank, row.cost);
}

std::optional<int> line_if_known(int line) { return line > 0 ? std::optional(line) : std::nullopt; }

void write_line(Json& json, const RankSummary& rank, const LineRow& row) {
  json.field("file", row.frame.file);
  json.field("line", line_if_known(row.frame.line));
  json.field("function", if_known(row.frame.function));
  json.field("at_definition", row.frame.at_definition);
  // With no ties to forward operators, the line that called backward() has the whole pass.
  write_passes(json, rank, row.cost, rank.code.backward_known || row.cost.recorded.backward.count > 0);
  json.array("operators", [&] {
    for (const LineOperator& each : row.operators)
      json.object([&] { write_line_operator(json, rank, each); });
  });
  json.field("operator_names", row.operator_names);
  json.field("modules", row.modules);
  json.field("module_count", row.module_count);
}

void write_excerpt(Json& json, const std::optional<Excerpt>& excerpt) {
  json.key("source");
  if (!excerpt) return json.value(std::nullopt);
  json.object([&] {
    json.field("first_line", excerpt->first_line);
    json.field("lines", excerpt->lines);
  });
}

void write_unlisted_lines(Json& json, const RankSummary& rank, const UnlistedLines& row) {
  json.field("reason", row.lines > 0 ? "smaller" : "no_line");
  json.field("lines", row.lines);
  write_passes(json, rank, row.cost, true);
}

void write_module(Json& json, const RankSummary& rank, const ModuleRow& row) {
  json.field("model", row.module.model);
  json.field("path", row.module.path);
  json.field("type", row.module.type);
  json.field("depth", row.depth);
  write_passes(json, rank, row.cost, rank.code.backward_known);
  for (const Basis& basis : bases(json, rank)) {
    basis.host("self_us", basis.of(row.self).host());
    basis.device("self_device_us", basis.of(row.self).device());
  }
  json.field("unlisted_children", row.unlisted_children);
}

void write_flame(Json& json, const RankSummary& rank, const FlameRow& row) {
  constexpr std::array kKinds = {"line", "module", "operator", "backward", "no_line", "rest"};
  json.field("depth", row.depth);
  json.field("kind", kKinds.at(static_cast<size_t>(row.kind)));
  json.field("name", row.name);
  if (row.kind == FlameKind::kLine) {
    json.field("file", row.file);
    json.field("line", line_if_known(row.line));
  }
  write_totals(json, rank, row.cost);
}

template <typename Rows>
auto code_rows(Rows CodeFigures::*rows) {
  return [rows](const RankSummary& rank) -> const Rows& { return rank.code.*rows; };
}

}  // namespace

void write_code(Json& json, const Summary& summary) {
  // Only a run of ours has a schedule. An imported trace could name any of the reader's files.
  const bool recorded_by_us = summary.is_recording;
  SourceText source(summary.started, summary.copies);
  table(json, "lines", summary, code_rows(&CodeFigures::lines),
        [&](Json& out, const RankSummary& rank, const LineRow& row) {
          write_line(out, rank, row);
          write_excerpt(
              out, recorded_by_us && row.hot ? source.around(row.frame.file, row.frame.line) : std::nullopt);
        });
  table(json, "unlisted_lines", summary, code_rows(&CodeFigures::unlisted_lines), write_unlisted_lines);
  table(json, "modules", summary, code_rows(&CodeFigures::modules), write_module);
  table(json, "flame_graph", summary, code_rows(&CodeFigures::flame_graph), write_flame);
}

}  // namespace torchprof

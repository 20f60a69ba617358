// The tables of lines, modules and the flame graph.
#include "report/tables/table.h"

namespace torchprof {
namespace {

// Writes costs either over all that was recorded, or per typical step under names that begin with "step_". An
// unknown figure is null.
class CostWriter {
 public:
  CostWriter(RowWriter& out, const RankSummary& rank, bool per_step) : out_(out), per_step_(per_step) {
    host_divisor_ = !per_step ? 1 : rank.typical_steps();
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
    if (!known || host_divisor_ == 0) return out_.field(key(name), std::nullopt);
    if (!per_step_) return out_.field(key(name), calls);
    out_.field(key(name), static_cast<double>(calls) / static_cast<double>(host_divisor_));
  }

 private:
  [[nodiscard]] std::string key(const char* name) const {
    return std::string(per_step_ ? "step_" : "") + name;
  }
  void mean(const char* name, Nanos time, int64_t divisor) const {
    out_.field(key(name), divisor > 0 ? std::optional(time / divisor) : std::nullopt);
  }

  RowWriter& out_;
  bool per_step_;
  int64_t host_divisor_ = 0;
  int64_t device_divisor_ = 0;
};

std::array<CostWriter, 2> cost_writers(RowWriter& out, const RankSummary& rank) {
  return {CostWriter(out, rank, false), CostWriter(out, rank, true)};
}

void write_totals(RowWriter& out, const RankSummary& rank, const Cost& cost) {
  for (const CostWriter& writer : cost_writers(out, rank)) {
    writer.host("total_us", writer.of(cost).host());
    writer.device("device_us", writer.of(cost).device());
  }
}

void write_passes(RowWriter& out, const RankSummary& rank, const Cost& cost, bool backward_known) {
  write_totals(out, rank, cost);
  for (const CostWriter& writer : cost_writers(out, rank)) {
    const auto& [forward, backward, python] = writer.of(cost);
    writer.count("count", forward.count);
    writer.host("forward_us", forward.host);
    writer.device("forward_device_us", forward.device);
    writer.count("backward_count", backward.count, backward_known);
    writer.host("backward_us", backward.host, backward_known);
    writer.device("backward_device_us", backward.device, backward_known);
  }
}

void write_line_operator(RowWriter& out, const RankSummary& rank, const LineOperator& row) {
  out.field("name", row.name);
  out.field("backward", row.backward);
  for (const CostWriter& writer : cost_writers(out, rank))
    writer.count("count", writer.of(row.cost).forward.count + writer.of(row.cost).backward.count);
  write_totals(out, rank, row.cost);
}

void write_line(RowWriter& out, const RankSummary& rank, const LineRow& row) {
  out.field("file", row.frame.file);
  out.field("line", known_if(row.frame.line > 0, row.frame.line));
  out.field("function", if_known(row.frame.function));
  out.field("at_definition", row.frame.at_definition);
  out.field("package", if_known(row.frame.package));
  write_frame(out, "own_line", row.own_line);
  // Without links to forward operators, the whole backward pass is charged to the line of backward().
  write_passes(out, rank, row.cost, rank.code.backward_known || row.cost.recorded.backward.count > 0);
  out.list("operators", row.operators,
           [&](RowWriter& out, const LineOperator& each) { write_line_operator(out, rank, each); });
  write_slack(out, rank.critical_path.lines, std::pair(row.frame.file, row.frame.line));
  out.field("operator_names", row.operator_names);
  out.field("modules", row.modules);
  out.field("module_count", row.module_count);
  const Excerpt* excerpt = row.hot ? rank.excerpt_at(row.frame.file, row.frame.line) : nullptr;
  out.object("source", excerpt != nullptr, [&](RowWriter& out) {
    out.field("first_line", excerpt->first_line);
    out.field("lines", excerpt->lines);
  });
}

void write_unlisted_lines(RowWriter& out, const RankSummary& rank, const UnlistedLines& row) {
  out.field("reason", row.lines > 0 ? "smaller" : "no_line");
  out.field("lines", row.lines);
  write_passes(out, rank, row.cost, true);
}

void write_module(RowWriter& out, const RankSummary& rank, const ModuleRow& row) {
  out.field("model", row.module.model);
  out.field("path", row.module.path);
  out.field("type", row.module.type);
  out.field("depth", row.depth);
  write_passes(out, rank, row.cost, rank.code.backward_known);
  for (const CostWriter& writer : cost_writers(out, rank)) {
    writer.host("self_us", writer.of(row.self).host());
    writer.device("self_device_us", writer.of(row.self).device());
  }
  const auto critical = rank.critical_path.modules.find(row.module.full_path());
  out.field("critical_us",
            critical != rank.critical_path.modules.end() ? std::optional(critical->second) : std::nullopt);
  out.field("unlisted_children", row.unlisted_children);
}

void write_flame(RowWriter& out, const RankSummary& rank, const FlameRow& row) {
  constexpr std::array kKinds = {"line", "module", "operator", "backward", "no_line", "rest", "python"};
  out.field("depth", row.depth);
  out.field("kind", kKinds.at(static_cast<size_t>(row.kind)));
  out.field("name", row.name);
  if (row.kind == FlameKind::kLine) {
    out.field("file", row.file);
    out.field("line", known_if(row.line > 0, row.line));
    out.field("package", if_known(row.package));
  }
  write_totals(out, rank, row.cost);
  for (const CostWriter& writer : cost_writers(out, rank))
    writer.host("python_us", writer.of(row.cost).python, rank.account.samples > 0);
  if (row.kernels.empty()) return;
  out.list("kernels", row.kernels, [&](RowWriter& out, const FlameKernel& kernel) {
    out.field("name", kernel.name);
    for (const CostWriter& writer : cost_writers(out, rank))
      writer.device("device_us", writer.of(kernel.cost).device());
  });
}

}  // namespace

RankTables code_tables() {
  return {table("lines", write_line, &RankSummary::code, &CodeFigures::lines),
          table("unlisted_lines", write_unlisted_lines, &RankSummary::code, &CodeFigures::unlisted_lines),
          table("modules", write_module, &RankSummary::code, &CodeFigures::modules),
          table("flame_graph", write_flame, &RankSummary::code, &CodeFigures::flame_graph)};
}

}  // namespace torchprof

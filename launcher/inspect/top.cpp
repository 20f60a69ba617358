// `torchprof top` totals the selected time by kernel, operator, shape, line, module or transfer.
#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/inspect/commands.h"
#include "launcher/inspect/host_lines.h"
#include "launcher/inspect/tallies.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kTopRowsShown = 30;

struct GroupingText {
  std::string_view by;  // the value of --by
  std::string_view title;
  std::string_view missing;  // the error message if there are no rows
};

// Indexed by Grouping.
constexpr auto kGroupingTexts = std::to_array<GroupingText>({
    {"kernel", "Kernels", "no kernels were recorded"},
    {"op", "Operators and ranges", "no operators were recorded"},
    {"shape", "Operators by shape", "no shapes were recorded (set TORCHPROF_SHAPES or record_shapes=True)"},
    {"line", "Lines", "no lines of your code were recorded (set TORCHPROF_STACK or with_stack=True)"},
    {"module", "Modules", "no modules were recorded (set TORCHPROF_STACK or with_stack=True)"},
    {"transfer", "Copies and memsets", "no copies or memsets were recorded"},
});

enum class Order : uint8_t { kTotal, kSelf, kDevice, kCount, kMean, kName };

bool is_on_device(Grouping grouping) {
  return grouping == Grouping::kKernel || grouping == Grouping::kTransfer;
}
bool is_by_operator(Grouping grouping) {
  return grouping == Grouping::kOperator || grouping == Grouping::kShape;
}

int64_t calls_of(const Stats& stats) { return stats.count + stats.backward_count; }
Nanos mean_of(const Stats& stats) { return stats.total / std::max<int64_t>(calls_of(stats), 1); }

// Rows are sorted by descending key. Rows with equal keys stay in name order.
int64_t sort_key(const Stats& stats, Order order) {
  switch (order) {
    case Order::kTotal:
      return stats.total.count();
    case Order::kSelf:
      return stats.self.count();
    case Order::kDevice:
      return stats.device.count();
    case Order::kCount:
      return calls_of(stats);
    case Order::kMean:
      return mean_of(stats).count();
    case Order::kName:
      break;
  }
  return 0;
}

// Describes one row by calling `put` with each column and its cell, so that columns and cells always match.
void describe_row(const Tallies& tallies, const Label& label, const Stats& stats,
                  const std::function<void(const Column&, const Cell&)>& put) {
  const Grouping grouping = tallies.grouping;
  const bool by_code = grouping == Grouping::kLine || grouping == Grouping::kModule;
  const bool is_total = label.kind == "total";
  const auto known = tallies.lines.find(label);
  const LineRow line = known != tallies.lines.end() ? known->second : LineRow();
  const std::string& detail = known != tallies.lines.end() ? line.frame.function : label.detail;
  const bool backward_known = tallies.backward_known || stats.backward_count > 0;

  put({"name", ""}, label.name);
  put({"kind", ""}, std::string(label.kind));
  if (grouping == Grouping::kShape) put({"shapes", ""}, cell_if(!detail.empty(), detail));
  if (grouping == Grouping::kLine) {
    put({"file", ""}, cell_if(label.kind == "line", label.path));
    put({"line", ""}, cell_if(label.line > 0, int64_t{label.line}));
    put({"function", ""}, cell_if(!detail.empty(), detail));
  }
  if (grouping == Grouping::kModule) {
    put({"path", ""}, cell_if(label.kind == "module", label.path));
    put({"type", ""}, cell_if(!detail.empty(), detail));
  }
  put({"count", ""}, stats.count);
  if (by_code) put({"backward_count", ""}, cell_if(backward_known, stats.backward_count));
  put({"", "count"}, calls_of(stats));
  put({"total_us", "total"}, stats.total);
  // The operators' total row has no mean, because its count includes nested calls and its time does not.
  put({"mean_us", "mean"},
      cell_if(calls_of(stats) > 0 && !(is_total && is_by_operator(grouping)), mean_of(stats)));
  if (is_on_device(grouping)) {
    put({"min_us", "min"}, stats.shortest);
    put({"max_us", "max"}, stats.longest);
  }
  if (by_code) {
    put({"forward_us", ""}, stats.total - stats.backward);
    put({"backward_us", tallies.overall.backward_count > 0 ? "backward" : ""},
        cell_if(backward_known, stats.backward));
  }
  if (is_by_operator(grouping) || grouping == Grouping::kModule) put({"self_us", "self"}, stats.self);
  const Nanos part = is_by_operator(grouping) ? stats.self : stats.total;
  put({"share", "share"},
      cell_if(tallies.overall.self > Nanos(), Share{share_of(part, tallies.overall.self)}));
  if (!is_on_device(grouping)) {
    put({"device_us", by_code ? "device" : "device self"}, cell_if(tallies.has_gpu_data, stats.device));
    if (!by_code)
      put({"inclusive_device_us", "device total"}, cell_if(tallies.has_gpu_data, stats.device_total));
  }
  std::string name = detail.empty() || detail == label.name ? label.name : label.name + "  " + detail;
  if (grouping == Grouping::kLine) {
    put({"package", ""}, cell_if(!line.frame.package.empty(), line.frame.package));
    put({"own_line", ""}, cell_if(line.own_line.has_value(), describe_line(line.own_line.value_or(Frame()))));
    if (!line.frame.package.empty()) name = readable_frame(line.frame);
    if (line.own_line) name = describe_line(*line.own_line) + " > " + name;
  }
  put({"", "name"}, name);
}

Table make_table(const Tallies& tallies, Order order, size_t limit) {
  using Entry = std::pair<const Label, Stats>;
  std::vector<const Entry*> entries;
  for (const Entry& entry : tallies.rows) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater(),
                           [&](const Entry* entry) { return sort_key(entry->second, order); });
  Table table{.key = "rows", .size = std::min(entries.size(), limit)};
  table.omitted = entries.size() - table.size;
  table.row = [&tallies, entries](size_t i) {
    Row row;
    describe_row(tallies, entries[i]->first, entries[i]->second,
                 [&](const Column&, const Cell& cell) { row.push_back(cell); });
    return row;
  };
  Row total;
  describe_row(tallies, {"Total", "total"}, tallies.overall, [&](const Column& column, const Cell& cell) {
    table.columns.push_back(column);
    total.push_back(cell);
  });
  table.total = std::move(total);
  return table;
}

bool has_rows(const Tallies& tallies) {
  const bool needs_detail = !is_on_device(tallies.grouping) && tallies.grouping != Grouping::kOperator;
  return !tallies.rows.empty() && (!needs_detail || tallies.has_detail);
}

// Collects the --by values that have rows, to suggest when the requested grouping has none.
void find_alternatives(const Selection& selection, std::set<std::string_view>& found) {
  for (size_t i = 0; i < kGroupingTexts.size(); ++i) {
    if (found.contains(kGroupingTexts[i].by)) continue;
    Tallies tallies{Grouping(i)};
    tallies.add(selection);
    if (has_rows(tallies)) found.insert(kGroupingTexts[i].by);
  }
}

}  // namespace

void top(const InspectOptions& options, Query& query, Output& output) {
  if (options.by == "host-line") return top_host_lines(options, query, output, kTopRowsShown);
  const bool by_default = options.by.empty();
  Tallies chosen{Grouping::kKernel, options.short_names};
  if (!by_default)
    chosen.grouping = Grouping(
        choose("--by", options.by, {"kernel", "op", "shape", "line", "module", "transfer", "host-line"}));
  std::optional<Order> order;
  if (!options.sort.empty())
    order = Order(choose("--sort", options.sort, {"total", "self", "device", "count", "mean", "name"}));

  Tallies operators{Grouping::kOperator};  // the fallback without --by, if there are no kernels
  Tallies transfers{Grouping::kTransfer};
  std::set<std::string_view> alternatives;
  query.each_rank([&](const Selection& selection) {
    chosen.add(selection);
    if (chosen.grouping == Grouping::kKernel) transfers.add(selection);
    if (has_rows(chosen)) return;
    if (by_default) operators.add(selection);
    if (!has_rows(operators)) find_alternatives(selection, alternatives);
  });
  const Tallies& tallies = by_default && !has_rows(chosen) ? operators : chosen;
  const GroupingText& text = kGroupingTexts.at(static_cast<size_t>(tallies.grouping));
  if (!has_rows(tallies)) {
    throw NoMatch(fmt::format("in {}, {}{}{}", query.scope(), text.missing,
                              alternatives.empty() ? "" : "; try --by ", fmt::join(alternatives, ", ")));
  }
  if (order == Order::kDevice && is_on_device(tallies.grouping)) order = Order::kTotal;
  if (order == Order::kDevice && !tallies.has_gpu_data)
    throw NoMatch("in " + query.scope() + ", no GPU activity was recorded, so --sort device cannot be used");

  const Order default_order = is_by_operator(tallies.grouping) ? Order::kSelf : Order::kTotal;
  Table table = make_table(tallies, order.value_or(default_order), output.limit(kTopRowsShown));
  table.title =
      fmt::format("{}, {} {}", text.title, query.has_several_ranks() ? "summed over" : "in", query.scope());
  output.write({table}, fmt::format(R"("by": "{}")", text.by));
  if (output.format() == Format::kTable && tallies.grouping == Grouping::kKernel && has_rows(transfers))
    output.write_line(fmt::format("Copies and memsets took another {}: see --by transfer.",
                                  readable_time(transfers.overall.total)));
}

}  // namespace torchprof::inspector

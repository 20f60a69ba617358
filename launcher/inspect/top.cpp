#include <fmt/format.h>

#include "launcher/cli/messages.h"
#include "launcher/inspect/commands.h"
#include "launcher/inspect/tallies.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kTopRowsShown = 30;

struct Wording {
  std::string_view by;
  std::string_view title;
  std::string_view missing;
};

// In the order of Grouping.
constexpr auto kWordings = std::to_array<Wording>({
    {"kernel", "Kernels", "no kernels were recorded"},
    {"op", "Operators and ranges", "no operators were recorded"},
    {"shape", "Operators by shape",
     "no shapes were recorded (they need TORCHPROF_SHAPES, or record_shapes=True)"},
    {"line", "Lines", "no lines of yours were recorded (they need TORCHPROF_STACK, or with_stack=True)"},
    {"module", "Modules", "no modules were recorded (they need TORCHPROF_STACK, or with_stack=True)"},
    {"transfer", "Copies and memsets", "no copies or memsets were recorded"},
});

enum class Order : uint8_t { kTotal, kSelf, kDevice, kCount, kMean, kName };

bool is_on_device(Grouping grouping) {
  return grouping == Grouping::kKernel || grouping == Grouping::kTransfer;
}
bool is_of_operators(Grouping grouping) {
  return grouping == Grouping::kOperator || grouping == Grouping::kShape;
}

int64_t calls_of(const Figures& figures) { return figures.count + figures.backward_count; }
Nanos mean_of(const Figures& figures) { return figures.total / std::max<int64_t>(calls_of(figures), 1); }

// Largest first.
int64_t sort_key(const Figures& figures, Order order) {
  switch (order) {
    case Order::kTotal:
      return figures.total.count();
    case Order::kSelf:
      return figures.self.count();
    case Order::kDevice:
      return figures.device.count();
    case Order::kCount:
      return calls_of(figures);
    case Order::kMean:
      return mean_of(figures).count();
    case Order::kName:
      break;
  }
  return 0;
}

// Calls `put` with each column and its cell, so that the two cannot get out of step.
void describe(const Tallies& tallies, const Label& label, const Figures& figures,
              const std::function<void(const Column&, const Cell&)>& put) {
  const Grouping grouping = tallies.grouping;
  const bool of_code = grouping == Grouping::kLine || grouping == Grouping::kModule;
  const bool is_total = label.kind == "total";
  const auto function = tallies.functions.find(label);
  const std::string& detail = function != tallies.functions.end() ? function->second : label.detail;
  const bool backward_known = tallies.backward_known || figures.backward_count > 0;

  put({"name", ""}, label.name);
  put({"kind", ""}, std::string(label.kind));
  if (grouping == Grouping::kShape) put({"shapes", ""}, cell_if(!detail.empty(), detail));
  if (grouping == Grouping::kLine) {
    put({"file", ""}, cell_if(label.kind == "line", label.place));
    put({"line", ""}, cell_if(label.line > 0, int64_t{label.line}));
    put({"function", ""}, cell_if(!detail.empty(), detail));
  }
  if (grouping == Grouping::kModule) {
    put({"path", ""}, cell_if(label.kind == "module", label.place));
    put({"type", ""}, cell_if(!detail.empty(), detail));
  }
  put({"count", ""}, figures.count);
  if (of_code) put({"backward_count", ""}, cell_if(backward_known, figures.backward_count));
  put({"", "count"}, calls_of(figures));
  put({"total_us", "total"}, figures.total);
  // The operators' count has the nested calls, and their total does not.
  put({"mean_us", "mean"},
      cell_if(calls_of(figures) > 0 && !(is_total && is_of_operators(grouping)), mean_of(figures)));
  if (is_on_device(grouping)) {
    put({"min_us", "min"}, figures.shortest);
    put({"max_us", "max"}, figures.longest);
  }
  if (of_code) {
    put({"forward_us", ""}, figures.total - figures.backward);
    put({"backward_us", tallies.whole.backward_count > 0 ? "backward" : ""},
        cell_if(backward_known, figures.backward));
  }
  if (is_of_operators(grouping) || grouping == Grouping::kModule) put({"self_us", "self"}, figures.self);
  const Nanos part = is_of_operators(grouping) ? figures.self : figures.total;
  put({"share", "share"}, cell_if(tallies.whole.self > Nanos(), Share{share_of(part, tallies.whole.self)}));
  if (!is_on_device(grouping)) {
    put({"device_us", of_code ? "device" : "device self"}, cell_if(tallies.has_gpu_data, figures.device));
    if (!of_code)
      put({"inclusive_device_us", "device total"}, cell_if(tallies.has_gpu_data, figures.device_total));
  }
  put({"", "name"}, detail.empty() || detail == label.name ? label.name : label.name + "  " + detail);
}

Table make_table(const Tallies& tallies, Order order, size_t limit) {
  using Entry = std::pair<const Label, Figures>;
  std::vector<const Entry*> entries;
  entries.reserve(tallies.rows.size());
  for (const Entry& entry : tallies.rows) entries.push_back(&entry);
  std::ranges::stable_sort(entries, std::greater(),
                           [&](const Entry* entry) { return sort_key(entry->second, order); });
  Table table{.key = "rows", .size = std::min(entries.size(), limit)};
  table.omitted = entries.size() - table.size;
  table.row = [&tallies, entries](size_t i) {
    Row row;
    describe(tallies, entries[i]->first, entries[i]->second,
             [&](const Column&, const Cell& cell) { row.push_back(cell); });
    return row;
  };
  Row total;
  describe(tallies, {"Total", "total"}, tallies.whole, [&](const Column& column, const Cell& cell) {
    table.columns.push_back(column);
    total.push_back(cell);
  });
  table.total = std::move(total);
  return table;
}

bool has_answer(const Tallies& tallies) {
  const bool needs_detail = !is_on_device(tallies.grouping) && tallies.grouping != Grouping::kOperator;
  return !tallies.rows.empty() && (!needs_detail || tallies.has_detail);
}

// The groupings that have something to show. It is worked out only while the one asked for has nothing.
void find_alternatives(const Selection& selection, std::set<std::string_view>& found) {
  for (size_t i = 0; i < kWordings.size(); ++i) {
    if (found.contains(kWordings[i].by)) continue;
    Tallies tallies{Grouping(i)};
    tallies.add(selection);
    if (has_answer(tallies)) found.insert(kWordings[i].by);
  }
}

}  // namespace

void top(const InspectOptions& options, Inquiry& inquiry, Output& output) {
  const bool by_default = options.by.empty();
  Tallies asked{by_default ? Grouping::kKernel
                           : Grouping(choose("--by", options.by,
                                             {"kernel", "op", "shape", "line", "module", "transfer"})),
                options.short_names};
  std::optional<Order> order;
  if (!options.sort.empty())
    order = Order(choose("--sort", options.sort, {"total", "self", "device", "count", "mean", "name"}));

  Tallies operators{Grouping::kOperator};
  Tallies transfers{Grouping::kTransfer};
  std::set<std::string_view> alternatives;
  inquiry.each_rank([&](const Selection& selection) {
    asked.add(selection);
    if (asked.grouping == Grouping::kKernel) transfers.add(selection);
    if (has_answer(asked)) return;
    if (by_default) operators.add(selection);
    if (!has_answer(operators)) find_alternatives(selection, alternatives);
  });
  const Tallies& tallies = by_default && !has_answer(asked) ? operators : asked;
  const Wording& wording = kWordings.at(static_cast<size_t>(tallies.grouping));
  if (!has_answer(tallies)) {
    throw NoMatch(fmt::format("in {}, {}{}{}", inquiry.scope(), wording.missing,
                              alternatives.empty() ? "" : "; there are rows for --by ",
                              fmt::join(alternatives, ", ")));
  }
  if (order == Order::kDevice && is_on_device(tallies.grouping)) order = Order::kTotal;
  if (order == Order::kDevice && !tallies.has_gpu_data)
    throw NoMatch(fmt::format("in {}, no GPU activity was recorded; sort by total, self, count, mean or name",
                              inquiry.scope()));

  Table table =
      make_table(tallies, order.value_or(is_of_operators(tallies.grouping) ? Order::kSelf : Order::kTotal),
                 output.limit(kTopRowsShown));
  table.title = fmt::format("{}, {} {}", wording.title, inquiry.has_several_ranks() ? "summed over" : "in",
                            inquiry.scope());
  output.write({table}, fmt::format(R"("by": "{}")", wording.by));
  if (output.format() == Format::kTable && tallies.grouping == Grouping::kKernel && has_answer(transfers))
    output.write_line(fmt::format("Copies and memsets took another {}: see --by transfer.",
                                  readable_time(transfers.whole.total)));
}

}  // namespace torchprof::inspector

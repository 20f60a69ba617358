#include "launcher/inspect/host_lines.h"

#include <fmt/format.h>

#include "report/analyse/samples/account.h"
#include "report/io/readable.h"

namespace torchprof::inspector {
namespace {

std::optional<IntervalSet> selected_time(const InspectOptions& options, const Query& query,
                                         const Selection& selection) {
  if (!options.window.empty())
    return intersect(selection.processes.front().range_time(), selection.processes.front().time());
  if (!query.is_filtered()) return std::nullopt;
  return unite(transformed(query.steps(), [](const Step* step) { return Interval(*step); }));
}

Row row_of(const HostLine& row, Nanos whole) {
  const auto time_in = [&](ThreadState state) { return cell_if(!row.previous, row.in(state)); };
  const Frame& frame = row.line;
  const std::string name = frame.file.empty() ? "Total"
                           : row.previous
                               ? "from " + readable_frame(*row.previous) + " to " + readable_frame(frame)
                               : readable_frame(frame);
  return {name,
          cell_if(!frame.file.empty(), frame.file),
          cell_if(frame.line > 0, int64_t{frame.line}),
          cell_if(!frame.function.empty(), frame.function),
          cell_if(!frame.package.empty(), frame.package),
          row.time,
          Share{share_of(row.time, whole)},
          time_in(ThreadState::kRunning),
          time_in(ThreadState::kBlocked),
          time_in(ThreadState::kWaitingForGil),
          time_in(ThreadState::kWaitingForCore),
          name};
}

void add_time(const HostLine& more, HostLine& row) {
  row.time += more.time;
  row.previous = more.previous;
  for (size_t i = 0; i < row.by_state.size(); ++i) row.by_state.at(i) += more.by_state.at(i);
}

}  // namespace

void top_host_lines(const InspectOptions& options, Query& query, Output& output, size_t rows_shown) {
  const bool by_name = !options.sort.empty() && choose("--sort", options.sort, {"total", "name"}) == 1;
  std::map<std::pair<Frame, std::optional<Frame>>, HostLine> lines;
  HostLine total;
  query.accept_unrecorded_steps();
  query.each_rank([&](const Selection& selection) {
    const RunPhases phases(selection.profile, std::nullopt, {});
    for (const HostLine& line : find_host_lines(selection.profile, selection.attribution, phases,
                                                selected_time(options, query, selection))) {
      HostLine& row = lines[{line.line, line.previous}];
      row.line = line.line;
      add_time(line, row);
      add_time(line, total);
    }
  });
  if (lines.empty())
    throw NoMatch(fmt::format(
        "in {}, there are no Python samples outside operators (see TORCHPROF_SAMPLE_HZ)", query.scope()));
  std::vector<HostLine> rows = values_of(lines);
  if (!by_name) std::ranges::stable_sort(rows, std::greater(), &HostLine::time);
  Table table{.key = "rows",
              .title = fmt::format("Wall time outside operators, {} {}",
                                   query.has_several_ranks() ? "summed over" : "in", query.scope()),
              .columns = {{"name", ""},
                          {"file", ""},
                          {"line", ""},
                          {"function", ""},
                          {"package", ""},
                          {"total_us", "total"},
                          {"share", "share"},
                          {"running_us", "running"},
                          {"blocked_us", "blocked"},
                          {"gil_us", "for GIL"},
                          {"core_us", "for core"},
                          {"", "name"}}};
  table.set_rows(transformed(rows, [&](const HostLine& row) { return row_of(row, total.time); }),
                 output.limit(rows_shown));
  table.total = row_of(total, total.time);
  output.write({table}, R"("by": "host-line")");
}

}  // namespace torchprof::inspector

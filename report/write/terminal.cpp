#include "report/write/terminal.h"

#include <fmt/format.h>

#include "collector/text.h"

namespace torchprof {
namespace {

constexpr size_t kMostLines = 5;  // of each sort

std::string top_operators(const RankSummary& rank) {
  std::string lines;
  size_t shown = 0;
  for (const OperatorTotals& row : rank.operators) {
    if (row.name.kind != SpanKind::kOperator || ++shown > kMostLines) continue;
    lines += fmt::format("  {:>9}  {:>8}x  {}\n", readable_time(row.self), row.count,
                         readable_name(row.name.text));
  }
  if (rank.in_operators) {
    lines += fmt::format("  {:>9}  {:>9}  (main thread, outside any operator)\n",
                         readable_time(rank.recorded - *rank.in_operators), "");
  }
  return lines;
}

void add_endings(const RankSummary& rank, std::vector<std::string>& lines) {
  for (const ProcessSummary& row : rank.processes) {
    const ProcessFacts& process = row.process;
    const std::string state = process.running ? "is still running" : process.ending.value_or("exited");
    const std::string who = fmt::format("process {} (rank {}) {}", process.pid, rank.rank, state);
    const size_t before = lines.size();
    for (const ThreadTotals& thread : row.threads) {
      if (thread.open_spans.empty()) continue;
      const std::string path = readable_name(fmt::format("{}", fmt::join(thread.open_spans, " > ")), 200);
      lines.push_back(fmt::format("{}, with thread {} inside {}", who, thread.tid, path));
    }
    const bool main = &row == rank.processes.data();
    if (main && lines.size() == before && (process.running || process.ending)) lines.push_back(who);
  }
}

std::string at_most_a_few(const std::vector<std::string>& lines) {
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), kMostLines); ++i)
    text += "torchprof: " + printable(lines[i]) + "\n";
  if (lines.size() > kMostLines)
    text += fmt::format("torchprof: and {} more in the report\n", lines.size() - kMostLines);
  return text;
}

}  // namespace

std::string closing_lines(const Summary& summary, const std::filesystem::path& folder) {
  const RankSummary& first = summary.ranks.front();
  const std::string which =
      summary.ranks.size() > 1 ? fmt::format(" on rank {} of {}", first.rank, summary.ranks.size()) : "";
  std::vector<std::string> endings;
  for (const RankSummary& rank : summary.ranks) add_endings(rank, endings);
  return fmt::format(
      "torchprof: {} spans in {}{}. Top operators by self time:\n{}{}{}torchprof: report: {}\n", first.spans,
      readable_time(first.recorded), which, top_operators(first), at_most_a_few(endings),
      at_most_a_few(summary.notices), printable((folder / "report.html").string()));
}

std::string readable_time(Nanos time) {
  const auto nanos = static_cast<double>(time.count());
  const auto [unit, size] = nanos >= 1e9   ? std::pair("s", 1e9)
                            : nanos >= 1e6 ? std::pair("ms", 1e6)
                                           : std::pair("us", 1e3);
  const double value = nanos / size;
  return fmt::format("{:.{}f} {}", value, value >= 100 ? 0 : value >= 10 ? 1 : 2, unit);
}

std::string readable_name(std::string_view name, size_t width) {
  std::string text = printable(name);
  if (text.size() <= width) return text;
  while ((static_cast<uint8_t>(text[width]) & 0xc0) == 0x80) --width;
  return text.substr(0, width) + "...";
}

}  // namespace torchprof

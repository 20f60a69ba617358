#include "report/render/terminal.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/readable.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr size_t kMaxLines = 5;  // in each section

// Returns up to `limit` rows whose `time` is positive, longest first.
template <typename Row, typename Time>
std::vector<const Row*> longest_rows(const std::vector<Row>& all, Time time, size_t limit) {
  std::vector<const Row*> rows;
  for (const Row& row : all) {
    if (time(&row) > Nanos()) rows.push_back(&row);
  }
  keep_largest(rows, limit, time);
  return rows;
}

// Times are per typical step if there are any, which excludes start-up.
std::string top_operators(const RankSummary& rank) {
  const int64_t steps = rank.typical_steps();
  const auto self = [steps](const OperatorTotals* row) -> Nanos {
    if (row->name.kind != SpanKind::kOperator) return Nanos();
    return steps > 0 ? row->self_in_steps / steps : row->self;
  };
  const auto rows = longest_rows(rank.operators, self, kMaxLines);
  if (rows.empty()) return {};
  std::string lines =
      fmt::format("torchprof: top operators by self time{}:\n", steps > 0 ? ", per step" : "");
  for (const OperatorTotals* row : rows) {
    const std::string calls =
        steps > 0
            ? fmt::format("{:.4g}", static_cast<double>(row->count_in_steps) / static_cast<double>(steps))
            : std::to_string(row->count);
    lines +=
        fmt::format("  {:>9}  {:>8}x  {}\n", readable_time(self(row)), calls, readable_name(row->name.text));
  }
  if (!rank.in_operators) return lines;
  const Nanos outside = steps > 0 ? rank.loop->outside_operators / steps : rank.recorded - *rank.in_operators;
  return lines +
         fmt::format("  {:>9}  {:>9}  (main thread, outside any operator)\n", readable_time(outside), "");
}

// Lines are ranked by GPU time if there is any, because their host time is then mostly launch overhead.
std::string top_lines(const RankSummary& rank) {
  constexpr size_t kTopLines = 3;
  const bool device = std::ranges::any_of(
      rank.code.lines, [](const LineRow& row) { return row.cost.recorded.device() > Nanos(); });
  const int64_t steps = device ? rank.typical_gpu_steps : rank.typical_steps();
  const auto time = [&](const LineRow* row) {
    const Passes& passes = steps > 0 ? row->cost.in_steps : row->cost.recorded;
    return (device ? passes.device() : passes.host()) / std::max<int64_t>(steps, 1);
  };
  const auto rows = longest_rows(rank.code.lines, time, kTopLines);
  if (rows.empty()) return {};
  std::string lines = fmt::format("torchprof: top lines by {} time{}:\n", device ? "device" : "operator",
                                  steps > 0 ? ", per step" : "");
  for (const LineRow* row : rows) {
    const Frame& frame = row->frame;
    lines +=
        fmt::format("  {:>9}  {}{} {} {}\n", readable_time(time(row)), readable_name(base_name(frame.file)),
                    frame.line > 0 ? fmt::format(":{}", frame.line) : "", frame.at_definition ? "def" : "in",
                    readable_name(frame.function));
  }
  return lines;
}

std::string device_line(const DeviceFigures& device) {
  const Breakdown& times = device.step_times ? *device.step_times : device.times;
  const std::vector<IdleRow>& idle = device.step_times ? device.step_idle : device.idle;
  std::string line =
      fmt::format("GPU {} busy {} of {}{}", device.device, readable_share(times.busy, times.span()),
                  readable_time(times.span()), device.step_times ? " per step" : "");
  if (times.communication > Nanos())
    line +=
        fmt::format(", exposed communication {}", readable_share(times.exposed_communication, times.span()));
  if (idle.empty()) return line;
  return line + fmt::format("; top reason for idling: {} ({})", wording_of(idle.front().reason).label,
                            readable_time(idle.front().time));
}

std::string top_kernels(const RankSummary& rank) {
  const auto time = [&](const WorkTotals* row) {
    return rank.per_gpu_step(row->total_in_steps).value_or(row->total);
  };
  const auto rows = longest_rows(rank.kernels, time, kMaxLines);
  if (rows.empty()) return {};
  std::string lines =
      fmt::format("torchprof: top kernels{}:\n", rank.typical_gpu_steps > 0 ? ", per step" : "");
  for (const WorkTotals* row : rows) {
    const std::optional<double> per_step = rank.per_gpu_step(static_cast<double>(row->count_in_steps));
    lines += fmt::format("  {:>9}  {:>8}x  {}\n", readable_time(time(row)),
                         per_step ? fmt::format("{:.4g}", *per_step) : std::to_string(row->count),
                         readable_name(short_kernel_name(row->name)));
  }
  return lines;
}

std::string headline(const RankSummary& rank) {
  if (!rank.loop || !rank.loop->mean() || !rank.loop->kinds.front().median)
    return fmt::format("{} in {}", counted(static_cast<int64_t>(rank.spans), "span"),
                       readable_time(rank.recorded));
  const LoopFigures& loop = *rank.loop;
  const StepKind& kind = loop.kinds.front();
  return fmt::format("{} ({} recorded), {}mean {}, median {}{}, marked by {}", counted(loop.steps, "step"),
                     loop.recorded_steps, loop.kinds.size() > 1 ? kind.name + " steps: " : "",
                     readable_time(kind.mean.value_or(Nanos())), readable_time(kind.median.value_or(Nanos())),
                     loop.longest ? ", slowest " + readable_time(*loop.longest) : "",
                     readable_name(loop.marker));
}

// The parts of the mean step, and how much of it is the profiler's.
std::string step_line(const RankSummary& rank) {
  constexpr double kMinShown = 0.005;
  if (!rank.step_parts || rank.typical_steps() == 0) return {};
  const Nanos mean_step = sum_of(*rank.step_parts, std::identity());
  std::vector<std::string> parts;
  for (size_t i = 0; i < kStepPartNames.size(); ++i) {
    const Nanos time = (*rank.step_parts)[i];
    if (share_of(time, mean_step) >= kMinShown)
      parts.push_back(fmt::format("{} {}", kStepPartNames[i], readable_share(time, mean_step)));
  }
  const Nanos own = rank.own_cost.in_mean.value_or(Nanos());
  return fmt::format(
      "torchprof: a step is {}{}\n", fmt::join(parts, ", "),
      share_of(own, mean_step) >= kMinShown
          ? fmt::format("; it includes about {} of the profiler's own cost", readable_time(own))
          : "");
}

void add_process_states(const RankSummary& rank, std::vector<std::string>& lines) {
  for (const ProcessSummary& row : rank.processes) {
    const ProcessFacts& process = row.process;
    std::string state = process.state.ending().value_or(process.state.predicate());
    if (process.state.is(ProcessState::Kind::kUnknown)) state += " on " + process.host;
    const std::string who = fmt::format("process {} (rank {}) {}", process.pid, rank.rank, state);
    const size_t before = lines.size();
    for (const ThreadTotals& thread : row.threads) {
      if (thread.open_spans.empty()) continue;
      const std::string path = readable_name(fmt::format("{}", fmt::join(thread.open_spans, " > ")), 200);
      lines.push_back(fmt::format("{}, with thread {} inside {}", who, thread.tid, path));
    }
    const bool main = &row == rank.processes.data();
    if (main && lines.size() == before && !process.state.is(ProcessState::Kind::kFinished))
      lines.push_back(who);
  }
}

std::string memory_line(const DeviceMemoryFigures& memory) {
  return fmt::format("tensor memory on {} peaked at {}", memory.device.name(),
                     readable_bytes(static_cast<double>(memory.peak.allocated)));
}

std::string top_findings(const Summary& summary) {
  constexpr size_t kTopFindings = 3;
  std::string lines;
  for (const Finding& finding : first_n(summary.findings, kTopFindings)) {
    const std::string place =
        finding.line && finding.line->line > 0
            ? fmt::format(" at {}:{}", base_name(finding.line->file), finding.line->line)
            : "";
    const std::optional<Nanos> saving =
        finding.recoverable_per_step ? finding.recoverable_per_step : finding.recoverable;
    lines += fmt::format("torchprof: {}{}{}: {}", finding.id, printable(place),
                         summary.ranks.size() > 1 ? fmt::format(" on rank {}", finding.rank) : "",
                         readable_name(finding.title, 300));
    if (saving)
      lines += fmt::format(" Fixing this would save about {}{}.", readable_time(*saving),
                           finding.recoverable_per_step ? " per step" : "");
    lines += '\n';
  }
  if (summary.findings.size() > kTopFindings)
    lines +=
        fmt::format("torchprof: more findings in the report: {}\n", summary.findings.size() - kTopFindings);
  return lines;
}

std::string first_few_lines(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : first_n(lines, kMaxLines)) text += "torchprof: " + printable(line) + "\n";
  if (lines.size() > kMaxLines)
    text += fmt::format("torchprof: and {} more in the report\n", lines.size() - kMaxLines);
  return text;
}

}  // namespace

std::string closing_lines(const Summary& summary, const std::filesystem::path& folder) {
  const RankSummary& first = summary.ranks.front();
  const std::string which =
      summary.ranks.size() > 1 ? fmt::format("{} ranks; rank {} has ", summary.ranks.size(), first.rank) : "";
  std::vector<std::string> states;
  for (const RankSummary& rank : summary.ranks) add_process_states(rank, states);
  const std::vector<std::string> devices = transformed(first.devices, device_line);
  const std::vector<std::string> peaks = transformed(first.memory.main, memory_line);
  return fmt::format("torchprof: {}{}\n{}{}{}{}{}{}{}{}{}torchprof: report: {}\n", which, headline(first),
                     step_line(first), top_operators(first), top_lines(first), first_few_lines(devices),
                     top_kernels(first), first_few_lines(peaks), first_few_lines(states),
                     first_few_lines(summary.notices), top_findings(summary),
                     printable((folder / "report.html").string()));
}

}  // namespace torchprof

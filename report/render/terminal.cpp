#include "report/render/terminal.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/readable.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr size_t kMaxLines = 3;  // in each section
constexpr size_t kTopRows = 3;   // on each line
constexpr double kMinShown = 0.005;

// One line with the longest few of some named times.
std::string top_line(std::string_view title, int64_t steps, const std::map<std::string, Nanos>& times) {
  std::vector<std::pair<std::string, Nanos>> rows(times.begin(), times.end());
  std::erase_if(rows, [](const auto& row) { return row.second <= Nanos(); });
  keep_largest(rows, kTopRows, &std::pair<std::string, Nanos>::second);
  if (rows.empty()) return {};
  const auto parts = transformed(rows, [&](const auto& row) {
    return readable_name(row.first, 40) + " " + readable_time(row.second / std::max<int64_t>(steps, 1));
  });
  return fmt::format("torchprof: {}{}: {}\n", title, steps > 0 ? ", per step" : "", fmt::join(parts, ", "));
}

std::string place_of(const Frame& frame) {
  return std::string(base_name(frame.file)) +
         (frame.line > 0 ? fmt::format(":{}", frame.line) : " in " + frame.function) +
         (frame.package.empty() ? "" : " (" + frame.package + ")");
}

// Times are per typical step if there are any, which excludes start-up.
std::string top_operators(const RankSummary& rank) {
  std::map<std::string, Nanos> times;
  for (const OperatorTotals& row : rank.operators) {
    if (row.name.kind == SpanKind::kOperator)
      times[row.name.text] = rank.typical_steps() > 0 ? row.self_in_steps : row.self;
  }
  return top_line("top operators by self time", rank.typical_steps(), times);
}

// Lines are ranked by GPU time if there is any, because their host time is then mostly launch overhead.
std::string top_lines(const RankSummary& rank) {
  const bool device = std::ranges::any_of(
      rank.code.lines, [](const LineRow& row) { return row.cost.recorded.device() > Nanos(); });
  const int64_t steps = device ? rank.typical_gpu_steps : rank.typical_steps();
  std::map<std::string, Nanos> times;
  for (const LineRow& row : rank.code.lines) {
    const Passes& passes = steps > 0 ? row.cost.in_steps : row.cost.recorded;
    times[place_of(row.own_line.value_or(row.frame))] += device ? passes.device() : passes.host();
  }
  return top_line(device ? "top lines by device time" : "top lines by operator time", steps, times);
}

std::string top_host_lines(const RankSummary& rank) {
  const Account& account = rank.account;
  std::map<std::string, Nanos> times;
  for (const HostLine& row : account.host_lines) {
    // A gap between operators is known only in windows, and a smaller share rests on too few samples.
    const Nanos time = account.loop_steps > 0 ? row.in_loop : row.time;
    const bool is_wanted =
        row.thread == ThreadKind::kLoop || (row.thread == ThreadKind::kWorker && row.line.is_own());
    if (!row.previous && is_wanted && time >= std::chrono::milliseconds(50))
      times[place_of(row.line) + (row.thread == ThreadKind::kWorker ? " in workers" : "")] += time;
  }
  return top_line("top lines outside operators", account.loop_steps, times);
}

std::string device_line(const RankSummary& rank, const DeviceFigures& device) {
  const Breakdown& times = device.step_times ? *device.step_times : device.times;
  const std::vector<IdleRow>& idle = device.step_times ? device.step_idle : device.idle;
  std::string line =
      fmt::format("GPU {} busy {} of {}{}", device.device, readable_share(times.busy, times.span()),
                  readable_time(times.span()), device.step_times ? " per step" : "");
  if (const std::optional<double> mfu = rank.mfu(device.device))
    line += fmt::format(", MFU {:.1f}%", 100 * *mfu);
  if (times.communication > Nanos())
    line +=
        fmt::format(", exposed communication {}", readable_share(times.exposed_communication, times.span()));
  if (idle.empty()) return line;
  return line + fmt::format("; top reason for idling: {} ({})", wording_of(idle.front().reason).label,
                            readable_time(idle.front().time));
}

std::string state_line(const DeviceStateFigures& state) {
  std::vector<std::string> parts;
  if (state.clock_mhz && state.max_clock_mhz)
    parts.push_back(fmt::format("{:.0f} of {:.0f} MHz", *state.clock_mhz, *state.max_clock_mhz));
  if (state.watts) parts.push_back(fmt::format("{:.0f} W", *state.watts));
  if (state.joules_per_step) parts.push_back(fmt::format("{:.3g} J per step", *state.joules_per_step));
  if (state.other_processes > 0) parts.push_back("shared with other processes");
  return fmt::format("GPU {} ran at {}", state.device,
                     parts.empty() ? "an unknown clock" : fmt::format("{}", fmt::join(parts, ", ")));
}

std::string top_kernels(const RankSummary& rank) {
  std::map<std::string, Nanos> times;
  for (const WorkTotals& row : rank.kernels)
    times[short_kernel_name(row.name)] += rank.typical_gpu_steps > 0 ? row.total_in_steps : row.total;
  return top_line("top kernels", rank.typical_gpu_steps, times);
}

template <size_t kCount>
std::string list_shares(const std::array<std::string_view, kCount>& names,
                        const std::array<Nanos, kCount>& times) {
  const Nanos whole = sum_of(times, std::identity());
  std::vector<std::string> parts;
  for (size_t i = 0; i < kCount; ++i) {
    if (share_of(times.at(i), whole) >= kMinShown)
      parts.push_back(fmt::format("{} {}", names.at(i), readable_share(times.at(i), whole)));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string run_line(const std::optional<RunAccount>& run) {
  return !run ? ""
              : fmt::format("torchprof: the run is {}: {}\n", readable_time(run->total),
                            list_shares(kRunPartNames, run->parts));
}

std::string request_lines(const RankSummary& rank) {
  if (rank.requests.empty()) return {};
  const RequestFigures& requests = rank.requests.front();
  std::string lines =
      fmt::format("torchprof: {}: median {}, p90 {}, p99 {}\n", counted(requests.count, "request"),
                  readable_time(requests.median), readable_time(requests.p90), readable_time(requests.p99));
  // Of several requests with one cause, the longest stands for all.
  std::set<RequestCause> causes;
  for (const SlowRequest& request : requests.slowest) {
    if (causes.size() < kMaxLines && request.lost > Nanos() && causes.insert(request.cause).second)
      lines += fmt::format("torchprof:   request {} took {}. {}\n", request.index,
                           readable_time(request.length()), readable_name(request.explanation, 300));
  }
  return lines;
}

std::string generation_line(const RankSummary& rank) {
  if (rank.generation.empty()) return {};
  const GenerationFigures& figures = rank.generation.front();
  return fmt::format("torchprof: generation: {}{} per token, {:.{}f} tokens/s; {} of prefill, {} of decode\n",
                     figures.first_token ? readable_time(*figures.first_token) + " to the first token, " : "",
                     readable_time(figures.token), figures.tokens_per_second(),
                     figures.tokens_per_second() < 100 ? 1 : 0, readable_time(figures.prefill),
                     readable_time(figures.decode));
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
  if (!rank.step_parts || rank.typical_steps() == 0) return {};
  if (rank.loop && rank.loop->gpu_lead)
    return fmt::format("torchprof: the GPU finishes the median step {} after the host\n",
                       readable_time(*rank.loop->gpu_lead));
  const Nanos mean_step = sum_of(*rank.step_parts, std::identity());
  const Nanos own = rank.own_cost.in_mean.value_or(Nanos());
  return fmt::format(
      "torchprof: a step is {}{}{}\n", list_shares(kStepPartNames, *rank.step_parts),
      share_of(own, mean_step) >= kMinShown
          ? fmt::format("; it includes about {} of the profiler's own cost", readable_time(own))
          : "",
      rank.own_cost.advice.empty() ? "" : ". " + rank.own_cost.advice);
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
    const bool left_quietly = process.state.is(ProcessState::Kind::kVanished) &&
                              std::ranges::count(rank.findings, "unfinished", &Finding::id) == 0;
    if (main && lines.size() == before && !left_quietly && !process.state.is(ProcessState::Kind::kFinished))
      lines.push_back(who);
  }
}

std::string memory_line(const DeviceMemoryFigures& memory) {
  return fmt::format("tensor memory on {} peaked at {}", memory.device.name(),
                     readable_bytes(static_cast<double>(memory.peak.allocated)));
}

std::string top_findings(const Summary& summary) {
  constexpr size_t kTopFindings = 3;
  if (summary.findings.empty()) {
    const std::string& bound = summary.ranks.front().bound;
    return bound.empty() ? "" : "torchprof: no findings. " + printable(bound) + "\n";
  }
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
    if (!finding.fix.empty()) lines += fmt::format("torchprof:   fix: {}\n", readable_name(finding.fix, 300));
  }
  if (summary.findings.size() > kTopFindings)
    lines +=
        fmt::format("torchprof: more findings in the report: {}\n", summary.findings.size() - kTopFindings);
  return lines;
}

// One fix alone says no more than its finding does.
std::string plan_line(const RankSummary& rank) {
  if (rank.plan.size() < 2) return {};
  const auto parts = transformed(rank.plan, [](const PlanStep& step) {
    return fmt::format("{} ({})", step.id, readable_time(step.step));
  });
  return fmt::format("torchprof: the plan, with the step's time after each fix: {}\n",
                     fmt::join(parts, ", then "));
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
  const std::vector<std::string> devices =
      transformed(first.devices, std::bind_front(device_line, std::cref(first)));
  const std::vector<std::string> peaks = transformed(first.memory.main, memory_line);
  const std::string kernels = top_kernels(first);
  return top_findings(summary) + plan_line(first) + request_lines(first) + generation_line(first) +
         fmt::format("torchprof: {}{}\n", which, headline(first)) + step_line(first) +
         run_line(first.account.run) + first_few_lines(devices) +
         first_few_lines(transformed(first_n(first.device_states, 1), state_line)) +
         (kernels.empty() ? top_operators(first) : kernels) + top_lines(first) + top_host_lines(first) +
         first_few_lines(peaks) + first_few_lines(states) + first_few_lines(summary.notices) +
         fmt::format("torchprof: report: {}\n", printable((folder / "report.html").string()));
}

}  // namespace torchprof

#include "report/render/page_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace torchprof {
namespace {

constexpr size_t kMaxSteps = 2000;       // a chart cannot show more points
constexpr size_t kMaxRangesPerStep = 6;  // the number that the page shows
constexpr size_t kMaxWindows = 2000;
constexpr size_t kMaxProcesses = 200;
constexpr size_t kMaxThreads = 1000;  // per rank
constexpr size_t kMaxCompilations = 2000;
constexpr size_t kMaxNotices = 100;

// Keeps the `count` rows with the largest weight, in their original order. Returns the number removed.
template <typename Row>
size_t keep_heaviest(std::vector<Row>& rows, size_t count, auto weight) {
  if (rows.size() <= count) return 0;
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t position) { return weight(rows[position]); });
  order.resize(count);
  std::ranges::sort(order);
  std::vector<Row> kept;
  for (const size_t position : order) kept.push_back(std::move(rows[position]));
  return std::exchange(rows, std::move(kept)).size() - count;
}

void limit_steps(RankSummary& rank) {
  rank.steps = thin_steps(rank.steps, kMaxSteps);
  for (StepRow& step : rank.steps) {
    if (step.ranges && step.ranges->size() > kMaxRangesPerStep) step.ranges->resize(kMaxRangesPerStep);
  }
  for (DeviceFigures& device : rank.devices) {
    std::erase_if(device.steps, [&](const StepBreakdown& step) {
      return !std::ranges::binary_search(rank.steps, step.index, {}, &StepRow::index);
    });
  }
  if (rank.windows.size() > kMaxWindows) rank.windows.resize(kMaxWindows);
}

bool is_inside_span(const ThreadTotals& thread) { return !thread.open_spans.empty(); }

// Returns whether any process or thread was removed.
bool limit_processes(RankSummary& rank) {
  size_t removed = keep_heaviest(rank.processes, kMaxProcesses, [&](const ProcessSummary& row) {
    return std::tuple(&row == rank.processes.data(), row.process.state.is(ProcessState::Kind::kKilled),
                      std::ranges::any_of(row.threads, is_inside_span),
                      sum_of(row.threads, &ThreadTotals::in_operators));
  });
  size_t threads_left = kMaxThreads;
  for (ProcessSummary& row : rank.processes) {
    removed += keep_heaviest(row.threads, std::max<size_t>(threads_left, 1), [&](const ThreadTotals& thread) {
      return std::tuple(&thread == row.threads.data(), is_inside_span(thread), thread.in_operators);
    });
    threads_left -= std::min(threads_left, row.threads.size());
  }
  return removed > 0;
}

}  // namespace

void keep_only_endings(RankSummary& rank) {
  for (ProcessSummary& row : rank.processes) std::erase_if(row.threads, std::not_fn(is_inside_span));
  const auto uneventful = std::remove_if(
      rank.processes.begin() + 1, rank.processes.end(),
      [](const auto& row) { return row.threads.empty() && !row.process.state.ended_abruptly(); });
  rank.processes.erase(uneventful, rank.processes.end());
}

void limit_for_page(Summary& summary) {
  if (const size_t count = summary.notices.size(); count > kMaxNotices) {
    summary.notices.resize(kMaxNotices);
    summary.notices.push_back(fmt::format("summary.json has {} more notices.", count - kMaxNotices));
  }
  for (RankSummary& rank : summary.ranks) {
    limit_steps(rank);
    if (limit_processes(rank)) {
      summary.add_notice(
          "The page lists only the busiest processes and threads, and those that were interrupted. "
          "The totals include every process and thread, and summary.json lists them all.");
    }
    const auto length = [](const CompilationRow& row) { return row.length(); };
    if (const size_t removed = keep_heaviest(rank.compiling.compilations, kMaxCompilations, length)) {
      summary.add_notice(fmt::format(
          "The page omits the {} shortest compilations of rank {}. See summary.json.", removed, rank.rank));
    }
  }
}

}  // namespace torchprof

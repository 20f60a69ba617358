#include "report/render/page_limits.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

namespace torchprof {
namespace {

// A chart has no use for more points than this.
constexpr size_t kMaxSteps = 2000;
constexpr size_t kMaxRangesOfStep = 6;  // as many as the page shows
constexpr size_t kMaxWindows = 2000;
constexpr size_t kMaxProcesses = 200;
constexpr size_t kMaxThreads = 1000;  // of a rank
constexpr size_t kMaxCompilations = 2000;
constexpr size_t kMaxNotices = 100;

// Keeps the `count` rows that have the largest weight, in their order. Returns how many went.
template <typename Row>
size_t keep_heaviest(std::vector<Row>& rows, size_t count, auto weight) {
  if (rows.size() <= count) return 0;
  std::vector<size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater(), [&](size_t position) { return weight(rows[position]); });
  order.resize(count);
  std::ranges::sort(order);
  std::vector<Row> kept;
  kept.reserve(count);
  for (const size_t position : order) kept.push_back(std::move(rows[position]));
  return std::exchange(rows, std::move(kept)).size() - count;
}

void limit_steps(RankSummary& rank) {
  rank.steps = thin_steps(rank.steps, kMaxSteps);
  for (StepRow& step : rank.steps) {
    if (step.ranges && step.ranges->size() > kMaxRangesOfStep) step.ranges->resize(kMaxRangesOfStep);
  }
  for (DeviceFigures& device : rank.devices) {
    std::erase_if(device.steps, [&](const StepBreakdown& step) {
      return !std::ranges::binary_search(rank.steps, step.index, {}, &StepRow::index);
    });
  }
  if (rank.windows.size() > kMaxWindows) rank.windows.resize(kMaxWindows);
}

bool is_inside_span(const ThreadTotals& thread) { return !thread.open_spans.empty(); }

// Returns whether any process or thread went.
bool limit_processes(RankSummary& rank) {
  size_t gone = keep_heaviest(rank.processes, kMaxProcesses, [&](const ProcessSummary& row) {
    Nanos busy{};
    for (const ThreadTotals& thread : row.threads) busy += thread.in_operators;
    return std::tuple(&row == rank.processes.data(), row.process.state.is(ProcessState::Kind::kKilled),
                      std::ranges::any_of(row.threads, is_inside_span), busy);
  });
  size_t room = kMaxThreads;
  for (ProcessSummary& row : rank.processes) {
    gone += keep_heaviest(row.threads, std::max<size_t>(room, 1), [&](const ThreadTotals& thread) {
      return std::tuple(&thread == row.threads.data(), is_inside_span(thread), thread.in_operators);
    });
    room -= std::min(room, row.threads.size());
  }
  return gone > 0;
}

// For a rank without tables, the page shows only how its processes ended and which spans they were in.
void keep_only_endings(RankSummary& rank) {
  for (ProcessSummary& row : rank.processes) std::erase_if(row.threads, std::not_fn(is_inside_span));
  const auto plain = std::remove_if(rank.processes.begin() + 1, rank.processes.end(), [](const auto& row) {
    return row.threads.empty() && !row.process.state.ended_abruptly();
  });
  rank.processes.erase(plain, rank.processes.end());
}

}  // namespace

void limit_for_page(Summary& summary) {
  if (const size_t count = summary.notices.size(); count > kMaxNotices) {
    summary.notices.resize(kMaxNotices);
    summary.notices.push_back(fmt::format("summary.json has {} more notices.", count - kMaxNotices));
  }
  for (RankSummary& rank : summary.ranks) {
    if (!rank.has_tables) keep_only_endings(rank);
    limit_steps(rank);
    if (limit_processes(rank)) {
      summary.add_notice(
          "The page lists only the busiest processes and threads, and those that were stopped in their work. "
          "Its totals cover all of them, and summary.json lists them all.");
    }
    const auto length = [](const CompilationRow& row) { return row.length; };
    if (const size_t gone = keep_heaviest(rank.compiling.compilations, kMaxCompilations, length)) {
      summary.add_notice(
          fmt::format("The page's table of compilations leaves out the {} shortest of rank {}. summary.json "
                      "has them all.",
                      gone, rank.rank));
    }
  }
}

}  // namespace torchprof

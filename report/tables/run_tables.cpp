// The tables that need all the ranks: their comparison, collectives and clocks, and the findings.
#include "report/ranks/rank_comparison.h"
#include "report/tables/table.h"

namespace torchprof {
namespace {

void write_rank_totals(RowWriter& out, const RankSummary& rank, const RankTotals& total) {
  out.field("rank", rank.rank);
  out.field("detailed", rank.has_tables);
  out.field("stage", total.stage);
  out.field("steps", known_if(rank.collectives->has_steps && total.rounds > 0, total.rounds));
  out.field("dur_us", known_if(total.rounds > 0, total.length));
  out.field("exposed_comm_us", known_if(total.rounds > 0, total.waiting + total.transfer));
  out.field("waiting_us", known_if(total.compared, total.waiting));
  out.field("transfer_us", known_if(total.compared, total.transfer));
  out.field("collectives", known_if(total.compared, total.calls));
  out.field("last_arrivals", known_if(total.compared, total.last_arrivals));
}

void write_collective(RowWriter& out, const RankComparison& comparison, const KindTotals& row) {
  const bool matched =
      row.kind.sync == SyncKind::kPair ? row.matched_calls == row.calls : comparison.rounds > 0;
  out.field("name", row.kind.name);
  out.field("group", if_known(row.kind.group));
  out.field("group_ranks", if_known(row.kind.members));
  out.field("count", row.calls);
  out.field("bytes", row.mean_bytes());
  out.field("mean_us", row.transfer / row.calls);
  out.field("mean_exposed_us", row.exposed_transfer / row.calls);
  out.field("mean_waiting_us", known_if(matched, row.exposed_waiting / row.calls));
  out.field("bytes_per_s", row.bytes_per_second());
  out.field("bus_bytes_per_s", row.bus_bytes_per_second());
}

void write_host_clock(RowWriter& out, const HostClock& row) {
  const ClockOffset clock = row.clock.value_or(ClockOffset());
  out.field("host", row.host);
  out.field("ranks", row.ranks);
  out.field("offset_us", known_if(row.clock.has_value(), clock.offset));
  out.field("spread_us", known_if(clock.collectives > 0, clock.spread));
  out.field("collectives", clock.collectives);
}

void write_finding(RowWriter& out, const Finding& finding) {
  out.field("id", finding.id);
  out.field("title", finding.title);
  out.field("evidence", finding.evidence);
  out.field("fix", finding.fix);
  out.field("recoverable_us", finding.recoverable);
  out.field("step_recoverable_us", finding.recoverable_per_step);
  out.field("step_share", finding.step_share);
  out.field("low_us", finding.range ? std::optional(finding.range->first) : std::nullopt);
  out.field("high_us", finding.range ? std::optional(finding.range->second) : std::nullopt);
  out.field("rank", finding.rank);
  out.field("other_ranks", finding.other_ranks);
  out.field("step", finding.step);
  const Frame frame = finding.line.value_or(Frame());
  out.field("file", if_known(frame.file));
  out.field("line", known_if(frame.line > 0, frame.line));
  out.field("function", if_known(frame.function));
  out.field("package", if_known(frame.package));
  out.field("source", if_known(finding.source));
  write_frame(out, "library", finding.library);
}

void each_compared_rank(const Summary& summary, const RowVisitor& visit) {
  const auto slow = std::ranges::find(summary.findings, "straggler", &Finding::id);
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    visit([&](RowWriter& out) {
      const int rank = summary.ranks[i].rank;
      write_rank_totals(out, summary.ranks[i], summary.comparison->ranks[i]);
      out.field("straggler", slow != summary.findings.end() &&
                                 (slow->rank == rank || std::ranges::binary_search(slow->other_ranks, rank)));
    });
  }
}

void each_collective(const Summary& summary, const RowVisitor& visit) {
  for (const KindTotals& row : summary.comparison->kinds)
    visit([&](RowWriter& out) { write_collective(out, *summary.comparison, row); });
}

void each_clock(const Summary& summary, const RowVisitor& visit) {
  for (const HostClock& row : summary.comparison->hosts)
    visit([&](RowWriter& out) { write_host_clock(out, row); });
}

void each_compared_step(const Summary& summary, const RowVisitor& visit) {
  for (const ComparedStep& step : summary.comparison->steps) {
    visit([&](RowWriter& out) {
      out.field("step", step.index);
      out.field("measure", summary.comparison->steps_are_own_work ? "own_work" : "step");
      out.field("times_us", step.times);
    });
  }
}

void each_stage(const Summary& summary, const RowVisitor& visit) {
  for (const PipelineStage& stage : summary.comparison->stages) {
    visit([&](RowWriter& out) {
      out.field("stage", stage.stage);
      out.field("ranks", stage.ranks);
      out.field("step_us", stage.step);
      out.field("own_work_us", stage.own_work);
      out.field("bubble_us", stage.bubble);
    });
  }
}

void each_host(const Summary& summary, const RowVisitor& visit) {
  for (const HostFigures& host : summary.comparison->host_figures) {
    visit([&](RowWriter& out) {
      out.field("host", host.host);
      out.field("ranks", host.ranks);
      out.field("time_us", host.time);
      out.field("excess_us", host.excess);
      out.field("outlier", host.is_outlier);
    });
  }
}

void each_finding(const Summary& summary, const RowVisitor& visit) {
  for (const Finding& finding : summary.findings) visit([&](RowWriter& out) { write_finding(out, finding); });
}

}  // namespace

const std::vector<RunTable>& run_tables() {
  static const std::vector<RunTable> tables = {{"rank_comparison", each_compared_rank},
                                               {"compared_steps", each_compared_step},
                                               {"stages", each_stage},
                                               {"hosts", each_host},
                                               {"collectives", each_collective},
                                               {"clocks", each_clock},
                                               {"findings", each_finding}};
  return tables;
}

}  // namespace torchprof

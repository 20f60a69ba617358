// The account of a rank's time: the run's parts, the loop's causes, and the table of host lines.
#include "report/tables/table.h"

namespace torchprof {
namespace {

template <size_t kCount>
void write_times(RowWriter& out, const char* key, const std::array<std::string_view, kCount>& names,
                 const std::array<Nanos, kCount>& times) {
  std::vector<std::pair<std::string_view, Nanos>> rows;
  for (size_t i = 0; i < kCount; ++i) rows.emplace_back(names.at(i), times.at(i));
  out.list(key, rows, [](RowWriter& out, const auto& row) {
    out.field("name", row.first);
    out.field("total_us", row.second);
  });
}

void write_run(RowWriter& out, const RunAccount& run) {
  out.field("total_us", run.total);
  write_times(out, "parts", kRunPartNames, run.parts);
  out.list("details", run.details, [](RowWriter& out, const RunDetail& detail) {
    out.field("part", kRunPartNames.at(static_cast<size_t>(detail.part)));
    out.field("name", detail.name);
    out.field("total_us", detail.time);
  });
}

void write_sampling(RowWriter& out, const Account& account) {
  out.field("samples", account.samples);
  out.field("dropped", account.dropped_samples);
  out.field("loop_us", account.loop_time);
  out.field("loop_steps", account.loop_steps);
  write_times(out, "causes", kCauseNames, account.causes);
  out.list("collections", account.collections, [](RowWriter& out, const CollectionTotals& totals) {
    out.field("generation", totals.generation);
    out.field("count", totals.count);
    out.field("total_us", totals.time);
    out.field("max_us", totals.longest);
  });
}

void write_cpu(RowWriter& out, const CpuFigures& cpu) {
  out.field("cores", known_if(cpu.cores > 0, cpu.cores));
  out.field("quota_cores", cpu.quota);
  out.field("threads", cpu.threads);
  out.field("busy_threads", cpu.busy_threads);
  out.field("measured_us", cpu.measured);
  out.field("used_us", cpu.used);
  out.field("waiting_us", cpu.waited);
  out.field("throttled_us", cpu.throttled);
}

void write_host_line(RowWriter& out, const RankSummary& rank, const HostLine& row) {
  constexpr std::array kThreads = {"loop", "thread", "worker"};
  out.field("file", row.line.file);
  out.field("line", known_if(row.line.line > 0, row.line.line));
  out.field("function", if_known(row.line.function));
  out.field("package", if_known(row.line.package));
  out.field("thread", kThreads.at(static_cast<size_t>(row.thread)));
  out.field("total_us", row.time);
  out.field("loop_us", row.in_loop);
  out.field("running_us", known_if(!row.previous, row.in(ThreadState::kRunning)));
  out.field("blocked_us", known_if(!row.previous, row.in(ThreadState::kBlocked)));
  out.field("gil_us", known_if(!row.previous, row.in(ThreadState::kWaitingForGil)));
  out.field("core_us", known_if(!row.previous, row.in(ThreadState::kWaitingForCore)));
  write_frame(out, "library", row.library);
  write_frame(out, "previous", row.previous);
  const Excerpt* excerpt = rank.excerpt_at(row.line.file, row.line.line);
  out.field("source", excerpt != nullptr ? std::optional(excerpt->text_of(row.line.line)) : std::nullopt);
}

void write_requests(RowWriter& out, const RankSummary& /*rank*/, const RequestFigures& requests) {
  out.field("source", requests.are_named ? "named" : "socket");
  out.field("count", requests.count);
  out.field("mean_us", requests.total / requests.count);
  out.field("median_us", requests.median);
  out.field("p90_us", requests.p90);
  out.field("p99_us", requests.p99);
  out.field("max_us", requests.longest);
  out.field("period_us", requests.period);
  out.field("most_at_once", requests.most_at_once);
  out.list("slowest", requests.slowest, [](RowWriter& out, const SlowRequest& request) {
    out.field("index", request.index);
    out.field("dur_us", request.length());
    out.field("cause", kRequestCauseNames.at(static_cast<size_t>(request.cause)));
    out.field("explanation", request.explanation);
    write_frame(out, "place", request.line);
  });
}

void write_generation(RowWriter& out, const RankSummary& /*rank*/, const GenerationFigures& figures) {
  out.field("source", figures.from_server ? "server" : "operators");
  out.field("prefills", figures.sequences);
  out.field("prefill_tokens", figures.prefill_tokens);
  out.field("prefill_us", figures.prefill);
  out.field("decode_tokens", figures.tokens);
  out.field("decode_us", figures.decode);
  out.field("first_token_us", figures.first_token);
  out.field("first_token_p90_us", figures.first_token_p90);
  out.field("token_us", figures.token);
  out.field("token_p90_us", figures.token_p90);
  out.field("tokens_per_s", figures.tokens_per_second());
}

}  // namespace

void write_account(RowWriter& out, const RankSummary& rank) {
  const Account& account = rank.account;
  out.field("bound", if_known(rank.bound));
  out.object("run", account.run.has_value(), [&](RowWriter& out) { write_run(out, *account.run); });
  out.object("sampling", account.samples > 0, [&](RowWriter& out) { write_sampling(out, account); });
  out.object("cpu", account.cpu.has_value(), [&](RowWriter& out) { write_cpu(out, *account.cpu); });
}

RankTables account_tables() {
  return {table("host_lines", write_host_line, &RankSummary::account, &Account::host_lines),
          table("requests", write_requests, &RankSummary::requests),
          table("generation", write_generation, &RankSummary::generation)};
}

}  // namespace torchprof

#include "report/pipeline/pipeline.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/findings/findings.h"
#include "report/io/readable.h"
#include "report/pipeline/bound.h"
#include "report/pipeline/prediction.h"
#include "report/pipeline/timeline.h"
#include "report/prepare/fold_names.h"
#include "report/ranks/hang.h"
#include "report/ranks/rank_comparison.h"

namespace torchprof {
namespace {

constexpr size_t kQuotedHostLines = 15;
constexpr double kMinNotableLead = 0.02;  // as a share of the mean step

void add_gpu_figures(const Selection& selection, const IntervalSet& typical, RankSummary& rank) {
  const Profile& profile = selection.profile;
  const GpuSteps steps(profile, typical);
  rank.typical_gpu_steps = steps.typical_count();
  const std::map<int32_t, DeviceWork> devices = work_by_device(selection);
  for (const auto& [device, work] : devices)
    rank.devices.push_back(describe_device(profile, work, steps, rank.steps));
  WorkTables tables = total_work(profile.names, devices, steps);
  rank.kernels = std::move(tables.kernels);
  rank.transfers = std::move(tables.transfers);
}

// Adds the profiler's cost, and the figures that describe the mean step and not the recorded ones.
void add_mean_step(const Profile& profile, const Attribution& attribution, RankSummary& rank) {
  std::optional<Nanos> gpu_idle;
  Nanos gpu_busy{};
  for (const DeviceFigures& device : rank.devices) {
    if (!device.step_times) continue;
    gpu_idle = std::min(gpu_idle.value_or(Nanos::max()), device.step_times->idle);
    gpu_busy = std::max(gpu_busy, device.step_times->busy);
  }
  if (rank.is_recording)
    rank.own_cost = estimate_own_cost(profile, attribution.front(), rank.loop, rank.steps, gpu_idle);
  if (!rank.loop) return;
  rank.step_parts = divide_mean_step(profile, attribution, *rank.loop, rank.steps, rank.own_cost);
  const StepKind& kind = rank.loop->kinds.front();
  if (!kind.mean || (kind.basis == Overhead::kRecording && kind.basis_steps == rank.typical_gpu_steps))
    return;
  Nanos data_wait{};
  for (const StepRow& row : rank.steps)
    data_wait += rank.loop->is_headline(row) ? exposed_fetch_time(profile.names, row, gpu_busy) : Nanos();
  for (DeviceFigures& device : rank.devices)
    fit_to_mean_step(*kind.mean, data_wait / kind.basis_steps, device);
}

// Says so if the mean step rests on estimates.
void add_step_notice(const RankSummary& rank, Summary& summary) {
  if (!rank.loop || !rank.loop->mean()) return;
  const Nanos ahead = sum_of(rank.steps, [&](const StepRow& row) {
    return rank.loop->is_headline(row) && row.time.estimated
               ? row.time.length() - row.host_length.value_or(Nanos())
               : Nanos();
  });
  if (share_of(ahead / rank.loop->kinds.front().basis_steps, *rank.loop->mean()) < kMinNotableLead) return;
  summary.add_notice(
      rank.loop->gpu_lead
          ? "The GPU had not finished the last steps when the recording ended, so their times are estimated."
          : "The host runs ahead of the GPU, and only the host's time was measured outside the windows. "
            "Those "
            "steps' times are estimated from the GPU's work in the recorded steps. With --cuda light, every "
            "step is measured.");
}

// Reads the source text of the hot lines, and of the lines that held memory.
void add_excerpts(const Summary& summary, RankSummary& rank) {
  SourceText files(summary.started, summary.copies, *summary.quotes);
  const auto read = [&](const std::string& file, int line) {
    if (auto excerpt = files.around(file, line)) rank.excerpts.try_emplace({file, line}, std::move(*excerpt));
  };
  const auto read_holders = [&](const MemoryInstant& instant) {
    for (const LargestHolders* holders : {&instant.holders, &instant.lines}) {
      for (const MemoryHolder& holder : holders->rows) read(holder.file, holder.line);
    }
  };
  for (const LineRow& row : rank.code.lines) {
    if (row.hot) read(row.frame.file, row.frame.line);
  }
  for (const HostLine& row : first_n(rank.account.host_lines, summary.quotes_source ? kQuotedHostLines : 0))
    read(row.line.file, row.line.line);
  for (const auto* devices : {&rank.memory.main, &rank.memory.helpers}) {
    for (const DeviceMemoryFigures& device : *devices) {
      read_holders(device.peak);
      std::ranges::for_each(device.failures, read_holders);
    }
  }
}

}  // namespace

Summary start_summary(const Source& source, const Settings& settings) {
  Summary summary{.run = source.name,
                  .command = source.command,
                  .is_recording = source.is_recording,
                  .quotes_source = source.is_recording && source.settings.stack,
                  .schedule = source.is_recording ? valid_utf8(source.settings.schedule.text) : "",
                  .peaks = {settings.peak_tflops, settings.peak_gb_s},
                  .started = source.started,
                  .copies = source.copies,
                  .quotes = source.quotes ? source.quotes : std::make_shared<KeptQuotes>("")};
  for (const std::string& notice : source.notices) summary.add_notice(notice);
  return summary;
}

Profile load_with_folded_names(const Source& source, size_t position) {
  Profile profile = source.ranks.at(position).load();
  fold_names(profile);
  return profile;
}

void add_rank(const Profile& profile, const Attribution& attribution, Purpose purpose, Summary& summary,
              const FixVisitor& visit) {
  const StepGroups groups = group_steps(profile);
  RankSummary rank{.rank = profile.rank,
                   .is_recording = summary.is_recording,
                   .windows = list_windows(profile),
                   .steps = list_steps(profile, attribution, groups),
                   .recorded = total_length(profile.main().windows)};
  rank.loop = describe_loop(profile, attribution, groups, rank.steps);
  for (const Process& process : profile.processes) {
    rank.processes.push_back({process, total_threads(profile, process)});
    for (const ThreadTotals& thread : rank.processes.back().threads) rank.spans += thread.spans;
    rank.thread_count += rank.processes.back().threads.size();
  }
  rank.process_count = rank.processes.size();
  if (!rank.processes.empty() && !rank.processes.front().threads.empty())
    rank.in_operators = total_length(
        intersect(attribution.front().operator_time_of(rank.processes.front().threads.front().tid),
                  profile.main().windows));
  const IntervalSet typical = rank.loop ? rank.loop->typical : IntervalSet();
  const Selection everything(profile, attribution);
  rank.operators = total_operators(everything, typical, RowsBy::kName).rows;
  rank.has_gpu_data = everything.has_gpu_data;
  if (rank.has_gpu_data) add_gpu_figures(everything, typical, rank);
  rank.device_states = describe_device_states(profile, rank.steps);
  add_mean_step(profile, attribution, rank);
  const RunPhases phases(profile, rank.loop, rank.steps);
  rank.account = make_account(profile, attribution, phases);
  rank.requests = describe_requests(profile, phases.roles());
  rank.generation = describe_generation(profile, attribution.front(), rank.steps);
  rank.bound = describe_bound(rank);
  rank.code = describe_code(everything, typical, phases, rank.typical_steps());
  rank.memory = describe_memory(profile, attribution);
  rank.compiling = describe_compiling(profile, attribution);
  rank.compiled_kernels = total_compiled_kernels(profile, attribution, typical);
  rank.flops = count_flops(profile, attribution, typical, rank.operators);
  add_collectives(profile, attribution, rank);
  rank.collectives->progress = progress_of(profile, phases);
  // Source is never read for an imported trace, because an untrusted trace could name any local file.
  if (purpose != Purpose::kComparison && summary.is_recording) add_excerpts(summary, rank);

  const DeviceCalls calls = list_device_calls(profile, attribution, rank.device_states, summary.peaks);
  rank.roofs = describe_roofs(profile, calls, GpuSteps(profile, typical), summary.peaks, rank.flops);
  const ReplayedSteps steps =
      choose_replayed_steps(profile, attribution.front(), rank.loop, rank.steps, phases);
  const Replay replay(
      {profile, steps, rank.loop, rank.steps, phases, rank.is_recording ? &rank.own_cost : nullptr,
       watched_busy_share(rank.loop, rank.device_states)},
      attribution.front(), calls);
  add_predictions(attribution, replay, visit, rank);
  // The timeline is built after the findings, because it has a view for each finding.
  if (purpose == Purpose::kReport) rank.timeline = build_timeline(profile, attribution, replay, rank);
  if (const size_t merged = limit_rows(rank.kernels) + limit_rows(rank.transfers)) {
    summary.add_notice(
        fmt::format("There are too many kernel and copy names to list. The {} with the least time "
                    "share the rows named '(others)'. The trace has the exact names.",
                    merged));
  }
  add_step_notice(rank, summary);
  summary.ranks.push_back(std::move(rank));
  for (const std::string& notice : profile.notices) summary.add_notice(notice);
  summary.lost_events += profile.lost_events;
}

void finish_summary(Summary& summary) {
  compare_ranks(summary);
  summary.findings = examine_run(summary);
  SourceText files(summary.started, summary.copies, *summary.quotes);
  for (Finding& finding : summary.findings) {
    if (!summary.quotes_source || !finding.line) continue;
    if (const auto excerpt = files.around(finding.line->file, finding.line->line))
      finding.source = excerpt->text_of(finding.line->line);
  }
}

void drop_tables(RankSummary& rank) {
  if (rank.loop) {
    rank.loop->typical = IntervalSet();
    rank.loop->range_names.clear();
    for (StepKind& kind : rank.loop->kinds) kind.typical = IntervalSet();
  }
  rank.account.host_lines.clear();
  rank = {.rank = rank.rank,
          .is_recording = rank.is_recording,
          .has_tables = false,
          .loop = std::move(rank.loop),
          .gap_between_steps = rank.gap_between_steps,
          .step_parts = rank.step_parts,
          .account = std::move(rank.account),
          .requests = std::move(rank.requests),
          .generation = std::move(rank.generation),
          .bound = std::move(rank.bound),
          .recorded = rank.recorded,
          .in_operators = rank.in_operators,
          .spans = rank.spans,
          .process_count = rank.process_count,
          .thread_count = rank.thread_count,
          .own_cost = rank.own_cost,
          .processes = std::move(rank.processes),
          .has_gpu_data = rank.has_gpu_data,
          .typical_gpu_steps = rank.typical_gpu_steps,
          .replay = std::move(rank.replay),
          .compiling = {.totals = rank.compiling.totals},
          .findings = std::move(rank.findings),
          .collectives = rank.collectives};
}

void restore_tables(RankSummary& rank, RankSummary again) {
  again.findings = std::move(rank.findings);
  again.collectives = rank.collectives;
  rank = std::move(again);
}

}  // namespace torchprof

// The results of every analysis, as plain data. report/pipeline/ fills them in, and the writers print them.
// Nothing here points into a Profile, so the results of a rank outlive its profile.
#pragma once

#include <memory>

#include "report/analyse/code/code.h"
#include "report/analyse/code/compiled_kernels.h"
#include "report/analyse/flops/flops.h"
#include "report/analyse/gpu/device_states.h"
#include "report/analyse/gpu/devices.h"
#include "report/analyse/gpu/kernels.h"
#include "report/analyse/host/compiling.h"
#include "report/analyse/host/generation.h"
#include "report/analyse/host/operators.h"
#include "report/analyse/host/step_parts.h"
#include "report/analyse/host/steps.h"
#include "report/analyse/host/threads.h"
#include "report/analyse/memory/memory.h"
#include "report/analyse/roof/roof.h"
#include "report/analyse/samples/account.h"
#include "report/analyse/samples/requests.h"
#include "report/io/readable.h"
#include "report/replay/critical_path.h"
#include "report/results/finding.h"
#include "report/symbolize/source_text.h"

namespace torchprof {

struct RankCollectives;
struct RankComparison;
struct Timeline;

struct ProcessSummary {
  ProcessFacts process;
  std::vector<ThreadTotals> threads;
};

// What the replay says about a rank with steps. Times are per step.
struct ReplayFigures {
  int64_t steps = 0;  // in the graph
  Nanos recorded{};
  Nanos replayed{};  // see Replay::replayed_step()
  bool is_trusted = false;
  Nanos step{};  // see Replay::step()
  std::string limit;
  // The most that changes across ranks can gain. Set only for a rank whose GPU communicates.
  std::optional<Nanos> gain_without_communication;
  std::optional<Nanos> gain_with_only_compute;
};

struct RankSummary {
  int rank = 0;
  bool is_recording = false;  // false for an imported trace
  bool has_tables = true;     // false once drop_tables() has freed them
  std::vector<WindowRow> windows;
  std::vector<StepRow> steps;
  std::optional<LoopFigures> loop;
  Nanos gap_between_steps{};  // see ReplayedSteps::gap
  std::optional<StepParts> step_parts;
  Account account;
  std::vector<RequestFigures> requests;       // one entry for a server
  std::vector<GenerationFigures> generation;  // one entry for a job that generates text
  std::string bound;  // a sentence that says what limits the rank's speed; empty if that is unknown
  Nanos recorded{};
  std::optional<Nanos> in_operators;  // on the main process's main thread, and its autograd threads
  uint64_t spans = 0;
  size_t process_count = 0;  // the page may list fewer processes and threads than these counts
  size_t thread_count = 0;
  OwnCost own_cost;  // only for a recording
  std::vector<ProcessSummary> processes;
  std::vector<OperatorTotals> operators;
  bool has_gpu_data = false;
  int64_t typical_gpu_steps = 0;  // the number of typical steps that have GPU data
  std::vector<DeviceFigures> devices;
  std::vector<DeviceStateFigures> device_states;
  std::vector<CompiledKernel> compiled_kernels;
  std::vector<WorkTotals> kernels;
  std::vector<WorkTotals> transfers;
  CodeFigures code;
  FlopFigures flops;
  std::map<int32_t, DeviceRoof> roofs;  // by device
  std::optional<ReplayFigures> replay;
  CriticalPath critical_path;
  std::vector<PlanStep> plan;
  MemoryFigures memory;
  CompileFigures compiling;
  std::map<std::pair<std::string, int>, Excerpt> excerpts;  // source text, by file and line
  std::vector<Finding> findings;
  std::shared_ptr<RankCollectives> collectives;
  std::shared_ptr<Timeline> timeline;
  std::map<std::string, std::string>
      page_rows;  // in a digest, the page's rows for this rank as JSON, by table

  [[nodiscard]] const Excerpt* excerpt_at(const std::string& file, int line) const {
    const auto found = excerpts.find({file, line});
    return found == excerpts.end() ? nullptr : &found->second;
  }
  // Causal attention counts in full, so the FLOPs can exceed those that the device performed.
  [[nodiscard]] std::optional<double> mfu(int32_t device) const {
    const double share = share_of(roofs.at(device).step_at_peak.value_or(Nanos()),
                                  loop ? loop->mean().value_or(Nanos()) : Nanos());
    return share > 0 ? std::optional(std::min(share, 1.0)) : std::nullopt;
  }
  [[nodiscard]] int64_t typical_steps() const { return loop ? loop->typical_steps : 0; }
  [[nodiscard]] std::optional<Nanos> per_gpu_step(Nanos total) const {
    return typical_gpu_steps > 0 ? std::optional(total / typical_gpu_steps) : std::nullopt;
  }
  [[nodiscard]] std::optional<double> per_gpu_step(double total) const {
    return typical_gpu_steps > 0 ? std::optional(total / static_cast<double>(typical_gpu_steps))
                                 : std::nullopt;
  }
};

struct TraceFile {
  std::string path;  // relative to the report's folder
  uint64_t bytes = 0;
  bool embedded = false;
};

struct Summary {
  std::string title;
  std::string run;
  std::string command;
  bool is_recording = false;
  bool quotes_source = false;
  std::string schedule;  // empty for an imported trace
  GivenPeaks peaks;
  Nanos started{};
  std::string copies;  // the folder with the job's files, if it ran in a container
  std::shared_ptr<KeptQuotes> quotes;
  std::vector<RankSummary> ranks;
  std::shared_ptr<RankComparison> comparison;
  std::vector<Finding> findings;  // of all ranks, largest first
  std::vector<std::string> notices;
  uint64_t lost_events = 0;
  std::optional<TraceFile> trace;

  void add_notice(const std::string& notice) {
    if (std::ranges::find(notices, notice) == notices.end()) notices.push_back(notice);
  }
};

}  // namespace torchprof

// The results of every analysis. They are small, so all ranks' stay in memory after their profiles have gone.
#pragma once

#include "report/analyse/operators.h"
#include "report/analyse/steps.h"
#include "report/analyse/threads.h"

namespace torchprof {

struct ProcessSummary {
  ProcessFacts process;
  std::vector<ThreadTotals> threads;
};

struct RankSummary {
  int rank = 0;
  std::vector<WindowRow> windows;
  std::vector<StepRow> steps;
  std::optional<LoopFigures> loop;
  Nanos recorded{};
  std::optional<Nanos> in_operators;  // on the main thread of the main process
  uint64_t spans = 0;
  std::vector<ProcessSummary> processes;
  std::vector<OperatorTotals> operators;
};

struct TraceFile {
  std::string path;  // from the report's folder
  uint64_t bytes = 0;
  bool embedded = false;
};

struct Summary {
  std::string title;
  std::string run;
  std::string command;
  std::string schedule;
  Nanos started{};
  std::vector<RankSummary> ranks;
  std::vector<std::string> notices;
  uint64_t lost_events = 0;
  std::optional<TraceFile> trace;

  void add_notice(const std::string& notice);
  void add_rank(const Profile& profile);
};

}  // namespace torchprof

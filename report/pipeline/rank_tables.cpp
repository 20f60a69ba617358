#include "report/pipeline/rank_tables.h"

namespace torchprof {

void drop_tables(RankSummary& rank) {
  if (rank.loop) {
    rank.loop->typical = IntervalSet();
    rank.loop->range_names.clear();
    for (StepKind& kind : rank.loop->kinds) kind.typical = IntervalSet();
  }
  rank = {.rank = rank.rank,
          .is_recording = rank.is_recording,
          .has_tables = false,
          .loop = std::move(rank.loop),
          .recorded = rank.recorded,
          .in_operators = rank.in_operators,
          .spans = rank.spans,
          .process_count = rank.process_count,
          .thread_count = rank.thread_count,
          .processes = std::move(rank.processes),
          .has_gpu_data = rank.has_gpu_data,
          .typical_gpu_steps = rank.typical_gpu_steps,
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

#include "report/render/render.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/async.h"
#include "report/pipeline/pipeline.h"
#include "report/ranks/clocks.h"
#include "report/ranks/rank_comparison.h"
#include "report/render/page.h"
#include "report/render/page_limits.h"
#include "report/render/summary_json.h"
#include "report/render/trace_files.h"

namespace torchprof {
namespace {

// Up to kMaxRanksInFull ranks, the page has the tables of every rank. For a larger job, it has those of the
// first kFewRanks ranks, of up to kFewRanks more that findings refer to, and of any straggler.
constexpr size_t kMaxRanksInFull = 8;
constexpr size_t kFewRanks = 4;

void add_all_ranks(const Source& source, TraceFiles& traces, Progress& progress, Summary& summary) {
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    progress.begin("reading");
    const Profile profile = load_with_folded_names(source, position);
    const Attribution attribution = attribute(profile);
    auto trace = run_async([&] { traces.add_rank_trace(profile, attribution, progress); });
    add_rank(profile, attribution, Purpose::kReport, summary);
    trace.get();
    align_clocks(summary);
    traces.add_to_merged(profile, attribution, clock_shift(summary, summary.ranks.back()), progress);
  }
}

void add_digests(std::vector<Digest> digests, TraceFiles& traces, Summary& summary) {
  for (Digest& digest : digests) {
    summary.ranks.push_back(std::move(digest.rank));
    for (const std::string& notice : digest.notices) summary.add_notice(notice);
    summary.lost_events += digest.lost_events;
    traces.adopt_rank_trace(digest.trace_name, digest.trace_failure);
  }
}

std::set<size_t> positions_in_detail(const Summary& summary) {
  std::set<size_t> wanted;
  while (wanted.size() < kFewRanks) wanted.insert(wanted.size());
  for (const Finding& finding : summary.findings) {
    const auto position = static_cast<size_t>(
        std::ranges::find(summary.ranks, finding.rank, &RankSummary::rank) - summary.ranks.begin());
    if (position < summary.ranks.size() && (wanted.size() < 2 * kFewRanks || finding.id == "straggler"))
      wanted.insert(position);
  }
  return wanted;
}

// Findings are known only after the ranks have been compared, so the ranks that they refer to are loaded
// again.
void add_details(const Source& source, const Settings& settings, TraceFiles& traces, Progress& progress,
                 Summary& summary) {
  const std::set<size_t> wanted = positions_in_detail(summary);
  const bool merges_all = source.ranks.size() <= kMaxRanksInMergedTrace;
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    if (!merges_all && !wanted.contains(position)) continue;
    RankSummary& rank = summary.ranks[position];
    progress.begin(fmt::format("merging rank {}", rank.rank));
    try {
      const Profile profile = load_with_folded_names(source, position);
      const Attribution attribution = attribute(profile);
      traces.add_to_merged(profile, attribution, clock_shift(summary, rank), progress);
      if (!wanted.contains(position)) continue;
      Summary again = start_summary(source, settings);
      add_rank(profile, attribution, Purpose::kReport, again);
      restore_tables(rank, std::move(again.ranks.front()));
    } catch (const std::runtime_error& error) {
      // A running job's files may have moved since the rank was first loaded.
      summary.add_notice(valid_utf8(fmt::format(
          "The page and the merged trace have no details of rank {}: {}.", rank.rank, error.what())));
    }
  }
  if (merges_all) return;
  summary.add_notice(fmt::format(
      "The merged trace has only {}. The folder traces/ has a trace of every rank.",
      name_ranks(transformed(wanted, [&](size_t position) { return summary.ranks[position].rank; }))));
}

}  // namespace

Summary render(const Source& source, const Settings& settings, const std::filesystem::path& folder,
               const ReduceOptions& options) {
  Summary summary = start_summary(source, settings);
  summary.title = valid_utf8(settings.tab);
  Progress progress(!settings.quiet);
  TraceFiles traces(source, folder);
  const bool is_large_job = source.ranks.size() > kMaxRanksInFull;
  if (is_large_job) {
    add_digests(reduce_ranks(source, settings, folder, options), traces, summary);
  } else {
    add_all_ranks(source, traces, progress, summary);
  }
  finish_summary(summary);
  if (is_large_job) add_details(source, settings, traces, progress, summary);
  traces.finish(settings.max_embed_bytes, summary);

  progress.begin("writing the report");
  write_summary_file(folder, summary, [&](const RankSummary& rank, size_t table) {
    return is_large_job ? read_digest_rows(folder, rank.rank, table)
                        : rows_as_json(rank_tables()[table], rank);
  });
  limit_for_page(summary);
  write_page(folder, summary);
  return summary;
}

}  // namespace torchprof

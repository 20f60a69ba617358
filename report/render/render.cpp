#include "report/render/render.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/async.h"
#include "report/pipeline/pipeline.h"
#include "report/ranks/clocks.h"
#include "report/render/page.h"
#include "report/render/page_limits.h"
#include "report/render/summary_json.h"
#include "report/write/trace/trace.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;
constexpr const char* kMergedTrace = "merged.json.gz";
// Up to kMaxRanksInFull ranks, the page has the tables of every rank. For a larger job, it has those of the
// first kFewRanks ranks, of up to kFewRanks more that findings refer to, and of any straggler.
constexpr size_t kMaxRanksInFull = 8;
constexpr size_t kFewRanks = 4;

// Writes a trace for each rank, and a merged trace if there are several ranks. Stops after the first failure.
class Traces {
 public:
  Traces(const Source& source, fs::path folder) : source_(source), folder_(std::move(folder)) {}

  // Does not use the summary, so it can run while the rank is being analysed.
  void add_rank_trace(const Profile& profile, const Attribution& attribution, Progress& progress) {
    attempt([&] {
      uint64_t events = 0;
      for (const Process& process : profile.processes) {
        events += process.gpu.calls.size() + process.gpu.events.size();
        for (const Track& track : process.tracks) events += track.spans.size();
      }
      progress.begin(fmt::format("writing the trace of rank {}", profile.rank),
                     events * (multi_rank() ? 2 : 1));
      fs::create_directories(folder_ / "traces");
      TraceWriter writer(folder_ / "traces" / profile.trace_name, folder_, source_.started, &profile);
      writer.add(profile, attribution, progress);
      writer.commit();
      written_.insert(profile.trace_name);
    });
  }

  void add_to_merged(const Profile& profile, const Attribution& attribution, Summary& summary,
                     Progress& progress) {
    if (!multi_rank()) return;
    attempt([&] {
      if (!merged_) merged_.emplace(folder_ / kMergedTrace, folder_, source_.started, nullptr);
      merged_->shift_clock(align_clocks(summary));
      merged_->add(profile, attribution, progress);
    });
  }

  void finish(uint64_t max_embed_bytes, Summary& summary) {
    attempt([&] {
      if (merged_) merged_->commit();
      const std::string path = merged_ ? kMergedTrace : "traces/" + *written_.begin();
      const uint64_t bytes = fs::file_size(folder_ / path);
      summary.trace = {valid_utf8(path), bytes, bytes <= max_embed_bytes};
      remove_outdated();
    });
    if (failure_) summary.add_notice("The trace could not be written: " + failure_.message() + ".");
  }

 private:
  [[nodiscard]] bool multi_rank() const { return source_.ranks.size() > 1; }

  template <typename Work>
  void attempt(Work work) {
    if (failure_) return;
    try {
      work();
    } catch (const std::system_error& error) {
      failure_ = error.code();
      merged_.reset();
    }
  }

  // Removes traces left by an earlier report of a running job, which may have chosen other main processes.
  void remove_outdated() const {
    constexpr std::string_view kSuffix = ".pt.trace.json.gz";
    for (const std::string& name : names_in_folder(folder_ / "traces")) {
      if (written_.contains(name) || !name.ends_with(kSuffix)) continue;
      const std::string recording =
          name.substr(0, name.size() - kSuffix.size()) + std::string(kRecordingSuffix);
      if (fs::exists(folder_ / "recording" / recording)) fs::remove(folder_ / "traces" / name);
    }
  }

  const Source& source_;
  fs::path folder_;
  std::optional<TraceWriter> merged_;
  std::set<std::string> written_;
  std::error_code failure_;
};

// Findings are known only after the last rank is analysed, so the ranks that they refer to are loaded again.
void reload_ranks_with_findings(const Source& source, const Settings& settings, Summary& summary) {
  std::set<size_t> wanted;
  for (const Finding& finding : summary.findings) {
    const auto position = static_cast<size_t>(
        std::ranges::find(summary.ranks, finding.rank, &RankSummary::rank) - summary.ranks.begin());
    if (position >= kFewRanks && (wanted.size() < kFewRanks || finding.id == "straggler"))
      wanted.insert(position);
  }
  for (const size_t position : wanted) {
    try {
      const Profile profile = load_with_folded_names(source, position);
      Summary again = start_summary(source, settings);
      add_rank(profile, attribute(profile), Purpose::kReport, again);
      restore_tables(summary.ranks[position], std::move(again.ranks.front()));
    } catch (const std::runtime_error& error) {
      // A running job's files may have moved since the rank was first loaded.
      summary.add_notice(valid_utf8(fmt::format("The page has no detailed tables for rank {}: {}.",
                                                summary.ranks[position].rank, error.what())));
    }
  }
}

}  // namespace

Summary render(const Source& source, const Settings& settings, const fs::path& folder) {
  Summary summary = start_summary(source, settings);
  summary.title = valid_utf8(settings.tab);
  Progress progress(!settings.quiet);
  Traces traces(source, folder);
  SummaryFile summary_file(folder);
  const bool is_large_job = source.ranks.size() > kMaxRanksInFull;
  for (size_t position = 0; position < source.ranks.size(); ++position) {
    progress.begin("reading");
    const Profile profile = load_with_folded_names(source, position);
    const Attribution attribution = attribute(profile);
    auto trace = run_async([&] { traces.add_rank_trace(profile, attribution, progress); });
    add_rank(profile, attribution, Purpose::kReport, summary);
    trace.get();
    traces.add_to_merged(profile, attribution, summary, progress);
    summary_file.add_rank(summary.ranks.back());
    if (is_large_job && summary.ranks.size() > kFewRanks) drop_tables(summary.ranks.back());
  }
  finish_summary(summary);
  traces.finish(settings.max_embed_bytes, summary);

  progress.begin("writing the report");
  if (is_large_job) reload_ranks_with_findings(source, settings, summary);
  summary_file.commit(summary);
  limit_for_page(summary);
  write_page(folder, summary);
  return summary;
}

}  // namespace torchprof

// Finds the rank that a hung or failed job was waiting for, and ranks that disagree on a collective.
#include "report/ranks/hang.h"

#include "report/findings/rules.h"
#include "report/ranks/collectives.h"

namespace torchprof::rules::hang {
namespace {

constexpr std::chrono::seconds kMinWait(2);
constexpr int kTimesMedianStep = 10;
constexpr size_t kMaxSentences = 8;

std::string_view fix_for(const Hang& hang, const RankProgress& culprit) {
  if (!hang.disagreements.empty() || hang.is_deadlock)
    return "Make every rank of a group call the same collectives, in the same order and with the same sizes. "
           "Look for a branch or a shape that depends on the rank or on its data.";
  if (!hang.culprit_left)
    return "Find out why this rank stays at this line. The other ranks can go on only after it does.";
  if (culprit.state.exit_status == 0)
    return "This rank ran out of work before the others. Give all ranks the same number of batches, or use "
           "torch.distributed's Join.";
  return "Read this rank's last output. The other ranks failed or hung only because it had gone.";
}

}  // namespace

Findings find(const Summary& summary) {
  std::vector<const RankProgress*> ranks;
  std::vector<Nanos> steps = {Nanos()};
  bool is_in_trouble = false;
  for (const RankSummary& rank : summary.ranks) {
    const RankProgress& progress = rank.collectives->progress;
    ranks.push_back(&progress);
    if (rank.loop && rank.loop->kinds.front().median) steps.push_back(*rank.loop->kinds.front().median);
    is_in_trouble |=
        progress.state.exit_status > 0 || std::ranges::count(rank.findings, "unfinished", &Finding::id) != 0;
  }
  if (!is_in_trouble) return {};
  const Nanos min_wait = std::max<Nanos>(kMinWait, median(std::move(steps)) * kTimesMedianStep);
  const Hang hang = diagnose_hang(ranks, min_wait);
  if (hang.culprits.empty()) return {};
  const RankProgress& culprit = *hang.culprits.front();
  const Nanos last_seen = std::ranges::max(transformed(ranks, &RankProgress::last_seen));
  const bool ended_first = culprit.state.has_ended() && culprit.last_seen + min_wait <= last_seen;
  Finding finding{.title = hang.verdict,
                  .fix = std::string(fix_for(hang, culprit)),
                  .rank = culprit.rank,
                  .other_ranks = transformed(std::span(hang.culprits).subspan(1), &RankProgress::rank),
                  .line = culprit.line,
                  .library = culprit.library};
  if (culprit.state.has_ended())
    add_evidence(finding, "Rank {} {}{}.", culprit.rank, culprit.state.predicate(),
                 ended_first ? fmt::format(", {} before the last rank was seen",
                                           readable_time(last_seen - culprit.last_seen))
                             : "");
  for (const std::vector<std::string>* sentences : {&hang.disagreements, &hang.waits}) {
    for (const std::string& sentence : first_n(*sentences, kMaxSentences)) {
      if (sentence != hang.verdict) finding.evidence.push_back(sentence);
    }
  }
  if (hang.waits.size() > kMaxSentences)
    add_evidence(finding, "Ranks also wait in {} more groups.", hang.waits.size() - kMaxSentences);
  return {finding};
}

}  // namespace torchprof::rules::hang

// Finds collectives that overlap no compute. Waiting for a late rank is left to the straggler rule.
#include "report/findings/rules.h"
#include "report/ranks/rank_comparison.h"

namespace torchprof::rules::exposed_communication {
namespace {

using namespace std::chrono_literals;

// Most steps must reach both limits, because data parallelism always leaves its last bucket exposed.
constexpr double kMinShare = 0.1;
constexpr Nanos kMinOnDevice = 100us;
// On a busy host, the scheduler alone stretches a gloo collective by milliseconds.
constexpr double kMinShareOnHost = 0.2;
constexpr Nanos kMinOnHost = 20ms;
constexpr double kSmallMessage = 1e6;  // bytes; below this, latency matters more than bandwidth
constexpr size_t kMaxKindsNamed = 3;
// The replay covers fewer steps than the comparison of ranks, so it overrules only a clearly larger figure.
constexpr double kMinReplayedShare = 0.9;

bool is_exposed(const RankCollectives& rank) {
  const bool on_host = std::ranges::all_of(rank.kinds, &CollectiveKind::on_host);
  const std::vector<const Round*> rounds = counted_rounds(rank);
  const auto exposed = std::ranges::count_if(rounds, [&](const Round* round) {
    const Nanos time = round->exposed_transfer();
    return time >= (on_host ? kMinOnHost : kMinOnDevice) &&
           share_of(time, round->length) >= (on_host ? kMinShareOnHost : kMinShare);
  });
  return 2 * exposed > std::ssize(rounds);
}

Nanos whole_of(const RankSummary& rank, const RankTotals& total) {
  return time_of_steps(rank, rank.collectives->has_steps ? total.rounds : 0, total.length);
}

std::string describe_rate(const KindTotals& row) {
  const std::optional<double> rate = row.bytes_per_second();
  if (!rate) return "";
  const std::optional<double> bus = row.bus_bytes_per_second();
  return fmt::format(", which is {}/s{}", readable_bytes(*rate),
                     bus ? fmt::format(" (a bus bandwidth of {}/s)", readable_bytes(*bus)) : "");
}

std::string describe_kind(const RankCollectives& rank, const KindTotals& row, int64_t rounds) {
  const std::optional<double> bytes = row.mean_bytes();
  return fmt::format("{}{} takes {} per call{}, and overlaps no compute for {} {} ({:.4g} call{}).",
                     readable_name(row.kind.name), bytes ? " of " + readable_bytes(*bytes) : "",
                     readable_time(row.transfer / row.calls), describe_rate(row),
                     readable_time(rank.per_step(row.exposed_transfer, rounds)), rank.per_step_words(),
                     static_cast<double>(row.calls) / static_cast<double>(rank.has_steps ? rounds : 1),
                     row.calls == (rank.has_steps ? rounds : 1) ? "" : "s");
}

std::string fix_for(const KindTotals& worst, bool has_compute_to_spare) {
  if (worst.kind.sync == SyncKind::kPair && worst.matched_calls < worst.calls)
    return "The time of a send or receive includes waiting for its peer. Balance the pipeline's stages, or "
           "use more micro-batches.";
  if (worst.kind.name == "dispatch" || worst.kind.name == "combine" || worst.kind.name == "notify")
    return "Overlap the exchange of tokens with another micro-batch's compute, balance the experts' load, or "
           "spread the experts over fewer nodes.";
  if (worst.mean_bytes().value_or(kSmallMessage) < kSmallMessage)
    return "The messages are small, so latency dominates their cost. Combine them into fewer collectives, or "
           "start them with async_op=True and wait later.";
  if (!has_compute_to_spare)
    return "Communicate less per sample: accumulate gradients over several batches under no_sync(), or use a "
           "larger batch.";
  if (worst.kind.name.find("gather") != std::string::npos ||
      worst.kind.name.find("scatter") != std::string::npos)
    return "Start each collective earlier, so that compute hides it. With FSDP, prefetch the next layers.";
  return "Start each collective earlier, so that compute hides it: lower DDP's bucket_cap_mb, or pass "
         "async_op=True.";
}

Finding describe(const RankSummary& rank, const RankTotals& total, bool has_all_ranks) {
  const RankCollectives& collectives = *rank.collectives;
  const auto time = [&](Nanos all) { return readable_time(collectives.per_step(all, total.rounds)); };
  std::vector<KindTotals> kinds = total_kinds(std::array{&collectives});
  std::ranges::stable_sort(kinds, std::greater(), &KindTotals::exposed_transfer);
  Finding finding{
      .title =
          fmt::format("Collectives run without overlapping any compute for {} {} ({}).", time(total.transfer),
                      collectives.per_step_words(), readable_share(total.transfer, whole_of(rank, total))),
      .fix = fix_for(kinds.front(), collectives.compute.value_or(Nanos()) * total.rounds >= total.transfer),
      .rank = rank.rank,
      .line = collectives.line,
      .location = collectives.location,
      .step = collectives.shown_step};
  for (size_t i = 0; i < std::min(kinds.size(), kMaxKindsNamed); ++i) {
    if (i == 0 || share_of(kinds[i].exposed_transfer, total.transfer) >= kMinShare)
      finding.evidence.push_back(describe_kind(collectives, kinds[i], total.rounds));
  }
  if (collectives.compute && *collectives.compute * total.rounds < total.transfer) {
    add_evidence(finding,
                 "The GPU computes for only {} per step, so overlap alone cannot hide the collectives.",
                 readable_time(*collectives.compute));
  }
  if (share_of(total.waiting, total.length) >= 0.01)
    add_evidence(finding, "These figures exclude {} of waiting for other ranks.", time(total.waiting));
  if (!total.compared || !has_all_ranks) {
    add_evidence(finding, "Without every rank's collectives, waiting for a late rank cannot be ruled out.");
  }
  add_evidence(finding, "The estimate is an upper bound, with all collectives overlapped or removed.");
  Nanos gain = total.transfer;
  if (const std::optional<Nanos> most = rank.replay ? rank.replay->gain_without_communication : std::nullopt;
      most && collectives.has_steps && *most * total.rounds < scaled(gain, kMinReplayedShare)) {
    gain = *most * total.rounds;
    add_evidence(finding,
                 "Without its collectives, a step would be only {} shorter, because the host then limits it.",
                 readable_time(*most));
  }
  set_saving(rank, gain, collectives.has_steps ? total.rounds : 0, finding);
  return finding;
}

Nanos waiting_for_peers(const RankCollectives& rank) {
  Nanos total{};
  for (const Round* round : counted_rounds(rank)) {
    for (const CollectiveCall& call : round->calls) total += call.peer ? call.exposed_waiting() : Nanos();
  }
  return total;
}

// Finds waiting in sends and receives that every rank has, which is therefore the fault of no one rank.
Findings find_pipeline_bubble(const Summary& summary) {
  const std::vector<RankTotals>& totals = summary.comparison->ranks;
  std::optional<std::pair<Nanos, size_t>> least;
  for (size_t i = 0; i < totals.size(); ++i) {
    if (!totals[i].compared) continue;
    const std::pair own(waiting_for_peers(*summary.ranks[i].collectives), i);
    if (!least || own < *least) least = own;
  }
  if (!least) return {};
  const Nanos waiting = least->first;
  const RankSummary& rank = summary.ranks[least->second];
  const RankTotals& total = totals[least->second];
  const RankCollectives& collectives = *rank.collectives;
  if (waiting < kMinOnDevice * total.rounds || share_of(waiting, total.length) < kMinShare) return {};
  Finding finding{
      .title = fmt::format("Every rank waits in sends and receives for at least {} {} ({}).",
                           readable_time(collectives.per_step(waiting, total.rounds)),
                           collectives.per_step_words(), readable_share(waiting, whole_of(rank, total))),
      .fix = "Use more micro-batches, or a pipeline schedule that interleaves the stages.",
      .rank = rank.rank,
      .line = collectives.line,
      .location = collectives.location,
      .step = collectives.shown_step};
  add_evidence(finding, "These figures are those of rank {}, which waits least for its peers.", rank.rank);
  add_evidence(finding, "The estimate is an upper bound, with all of that waiting removed.");
  set_saving(rank, waiting, collectives.has_steps ? total.rounds : 0, finding);
  return {finding};
}

}  // namespace

Findings find(const Summary& summary) {
  Findings findings;
  const RankComparison& comparison = *summary.comparison;
  const bool has_all_ranks =
      comparison.missing.empty() && std::ranges::all_of(comparison.ranks, &RankTotals::compared);
  for (size_t i = 0; i < summary.ranks.size(); ++i) {
    const RankSummary& rank = summary.ranks[i];
    // If other ranks were compared, skip a rank that was not: its waiting would be counted as transfer.
    if ((comparison.rounds == 0 || comparison.ranks[i].compared) && is_exposed(*rank.collectives))
      findings.push_back(describe(rank, comparison.ranks[i], has_all_ranks));
  }
  return findings.empty() ? find_pipeline_bubble(summary) : findings;
}

}  // namespace torchprof::rules::exposed_communication

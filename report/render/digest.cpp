#include "report/render/digest.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/atomic_file.h"
#include "report/model/stored_members.h"
#include "report/pipeline/pipeline.h"
#include "report/ranks/collectives.h"
#include "report/render/page_limits.h"
#include "report/render/summary_json.h"

namespace torchprof {

// Whatever the comparison of ranks, a rule across ranks or the closing lines read of a rank must be listed
// here.
template <>
inline constexpr auto kStoredMembers<TimelineLocation> = std::tuple(&TimelineLocation::pid,
                                                                    &TimelineLocation::tid,
                                                                    &TimelineLocation::time);
template <>
inline constexpr auto kStoredMembers<Finding> =
    std::tuple(&Finding::id, &Finding::title, &Finding::evidence, &Finding::fix, &Finding::recoverable,
               &Finding::recoverable_per_step, &Finding::step_share, &Finding::range, &Finding::rank,
               &Finding::other_ranks, &Finding::line, &Finding::library, &Finding::source, &Finding::location,
               &Finding::step, &Finding::is_minor);
template <>
inline constexpr auto kStoredMembers<CollectiveKind> = std::tuple(
    &CollectiveKind::name, &CollectiveKind::group, &CollectiveKind::members, &CollectiveKind::bytes,
    &CollectiveKind::group_size, &CollectiveKind::on_host, &CollectiveKind::sync);
template <>
inline constexpr auto kStoredMembers<CollectiveCall> = std::tuple(
    &CollectiveCall::start, &CollectiveCall::end, &CollectiveCall::kind, &CollectiveCall::bytes,
    &CollectiveCall::exposed, &CollectiveCall::exposed_tail, &CollectiveCall::peer, &CollectiveCall::sends);
template <>
inline constexpr auto kStoredMembers<Round> = std::tuple(&Round::length, &Round::calls);
template <>
inline constexpr auto kStoredMembers<TimeShare> = std::tuple(&TimeShare::activity, &TimeShare::name,
                                                             &TimeShare::time, &TimeShare::line,
                                                             &TimeShare::location);
template <>
inline constexpr auto kStoredMembers<RankCollectives> =
    std::tuple(&RankCollectives::world_size, &RankCollectives::has_steps, &RankCollectives::kinds,
               &RankCollectives::rounds, &RankCollectives::breakdown, &RankCollectives::compute,
               &RankCollectives::line, &RankCollectives::location, &RankCollectives::shown_step,
               &RankCollectives::step_times, &RankCollectives::stage, &RankCollectives::progress);
template <>
inline constexpr auto kStoredMembers<StepKind> = std::tuple(&StepKind::name, &StepKind::steps,
                                                            &StepKind::mean, &StepKind::median);
template <>
inline constexpr auto kStoredMembers<LoopFigures> = std::tuple(&LoopFigures::marker, &LoopFigures::steps,
                                                               &LoopFigures::recorded_steps,
                                                               &LoopFigures::kinds);
template <>
inline constexpr auto kStoredMembers<LoopLine> = std::tuple(&LoopLine::line, &LoopLine::library,
                                                            &LoopLine::time, &LoopLine::by_state,
                                                            &LoopLine::is_collection, &LoopLine::pauses,
                                                            &LoopLine::paused_steps);
template <>
inline constexpr auto kStoredMembers<Account> = std::tuple(&Account::loop_time, &Account::loop_steps,
                                                           &Account::causes, &Account::loop_lines);
template <>
inline constexpr auto kStoredMembers<ReplayFigures> = std::tuple(&ReplayFigures::gain_without_communication,
                                                                 &ReplayFigures::gain_with_only_compute);
template <>
inline constexpr auto kStoredMembers<ProcessFacts> = std::tuple(&ProcessFacts::host, &ProcessFacts::pid,
                                                                &ProcessFacts::finished,
                                                                &ProcessFacts::state);
template <>
inline constexpr auto kStoredMembers<ThreadTotals> = std::tuple(&ThreadTotals::tid,
                                                                &ThreadTotals::open_spans);
template <>
inline constexpr auto kStoredMembers<ProcessSummary> = std::tuple(&ProcessSummary::process,
                                                                  &ProcessSummary::threads);
template <>
inline constexpr auto kStoredMembers<RankSummary> = std::tuple(
    &RankSummary::rank, &RankSummary::is_recording, &RankSummary::has_tables, &RankSummary::loop,
    &RankSummary::gap_between_steps, &RankSummary::account, &RankSummary::processes, &RankSummary::replay,
    &RankSummary::findings, &RankSummary::collectives, &RankSummary::page_rows);
template <>
inline constexpr auto kStoredMembers<RankInputs> = std::tuple(&RankInputs::state, &RankInputs::files);
template <>
inline constexpr auto kStoredMembers<Digest> = std::tuple(&Digest::inputs, &Digest::rank, &Digest::notices,
                                                          &Digest::lost_events, &Digest::trace_name,
                                                          &Digest::trace_failure, &Digest::rows_hash);

namespace {

// A file is a series of pieces: the rank's rows in each of rank_tables(), and then an archive of the Digest.
// Before them is a table of the offsets at which the pieces end.
std::filesystem::path digest_path(const std::filesystem::path& report_folder, int rank) {
  return digest_folder(report_folder) / fmt::format("{}.digest", rank);
}

bool is_consistent(const RankSummary& rank) {
  const RankCollectives& collectives = *rank.collectives;
  for (const auto& [number, round] : collectives.rounds) {
    if (std::ranges::any_of(
            round.calls, [&](const CollectiveCall& call) { return call.kind >= collectives.kinds.size(); }))
      return false;
  }
  return !rank.has_tables && !rank.processes.empty() && (!rank.loop || !rank.loop->kinds.empty()) &&
         (rank.loop || !collectives.has_steps);
}

// Returns the pieces from `first` to `last` inclusive, or nullopt if the file is missing or cut short.
std::optional<std::string> read_pieces(const std::filesystem::path& path, size_t first, size_t last) {
  if (std::error_code missing; !std::filesystem::is_regular_file(path, missing)) return std::nullopt;
  const OpenFile file(path, O_RDONLY);
  std::vector<uint64_t> ends(rank_tables().size() + 1);
  const size_t table_bytes = file.read_at(0, ends.data(), ends.size() * sizeof(uint64_t));
  const uint64_t start = first == 0 ? table_bytes : ends[first - 1];
  if (start > ends[last] || ends[last] > ends.back() ||
      std::cmp_not_equal(lseek(file.descriptor(), 0, SEEK_END), ends.back()))
    return std::nullopt;
  std::string text(ends[last] - start, '\0');
  file.read_at(start, text.data(), text.size());
  return text;
}

}  // namespace

void write_digest(const std::filesystem::path& report_folder, Digest& digest) {
  std::vector<std::string> pieces =
      transformed(rank_tables(), [&](const RankTable& table) { return rows_as_json(table, digest.rank); });
  digest.rows_hash = hash_text(fmt::to_string(fmt::join(pieces, "")));
  drop_tables(digest.rank);
  keep_only_endings(digest.rank);
  for (const RankTable& table : rank_tables()) {
    if (std::string text = rows_as_json(table, digest.rank); !text.empty())
      digest.rank.page_rows.emplace(table.name, std::move(text));
  }
  pieces.push_back(to_archive(digest));
  uint64_t end = pieces.size() * sizeof end;
  const std::vector<uint64_t> ends =
      transformed(pieces, [&](const std::string& piece) { return end += piece.size(); });
  std::filesystem::create_directories(digest_folder(report_folder));
  const AtomicFile file(digest_path(report_folder, digest.rank.rank));
  file.append({reinterpret_cast<const char*>(ends.data()), ends.size() * sizeof end});
  for (const std::string& piece : pieces) file.append(piece);
  file.commit();
}

std::optional<Digest> decode_digest(std::string_view archive) {
  std::optional<Digest> digest = from_archive<Digest>(archive);
  return digest && is_consistent(digest->rank) ? std::move(digest) : std::nullopt;
}

std::optional<Digest> read_digest(const std::filesystem::path& report_folder, int rank) {
  const std::filesystem::path path = digest_path(report_folder, rank);
  const size_t tables = rank_tables().size();
  std::optional<Digest> digest = decode_digest(read_pieces(path, tables, tables).value_or(""));
  const bool is_whole = digest && digest->rank.rank == rank &&
                        digest->rows_hash == hash_text(read_pieces(path, 0, tables - 1).value_or(""));
  return is_whole ? std::move(digest) : std::nullopt;
}

std::string read_digest_rows(const std::filesystem::path& report_folder, int rank, size_t table) {
  const std::filesystem::path path = digest_path(report_folder, rank);
  if (std::optional<std::string> rows = read_pieces(path, table, table)) return std::move(*rows);
  throw std::system_error(ENOENT, std::generic_category(), path.string());
}

}  // namespace torchprof

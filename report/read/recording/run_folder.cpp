#include "report/read/recording/run_folder.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/spool.h"
#include "collector/recording/recording_files.h"

namespace torchprof {

namespace fs = std::filesystem;

namespace {

// Forked children share their parent's first anchor, so the time in the file's name decides.
void sort_by_age(std::vector<RecordingInfo>& recordings) {
  std::ranges::stable_sort(recordings, {},
                           [](const RecordingInfo& info) { return info.path.stem().extension(); });
}

// Uses only the most reliable rank source: torchrun inherits a Slurm rank that its workers override.
std::set<int> ranks_of(const std::vector<RecordingInfo>& recordings) {
  RankSource best = RankSource::kNone;
  for (const RecordingInfo& info : recordings) best = std::max(best, info.header.rank_source);
  std::set<int> ranks;
  for (const RecordingInfo& info : recordings) {
    if (info.header.rank_source == best) ranks.insert(best == RankSource::kNone ? 0 : info.header.rank);
  }
  return ranks;
}

std::vector<std::string> hosts_with_nothing_copied(const RunFolder& run) {
  std::set<std::string> hosts;
  for (const std::string& name : names_in_folder(recording_folder(run.path))) {
    if (name.ends_with(kSpoolSuffix)) hosts.insert(name.substr(0, name.size() - kSpoolSuffix.size()));
  }
  hosts.erase(host_name());
  for (const RecordingInfo& info : run.recordings) hosts.erase(field_text(info.header.host));
  return {hosts.begin(), hosts.end()};
}

}  // namespace

std::vector<RecordingInfo> RunFolder::all_files() const {
  std::vector<RecordingInfo> files = sample_files;
  std::ranges::copy_if(recordings, std::back_inserter(files),
                       [](const RecordingInfo& info) { return info.path.extension() != kSampleSuffix; });
  return files;
}

bool is_run_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(recording_folder(path), ignored);
}

RunFolder list_run(const fs::path& path, Listing listing) {
  // Prefer the original in the spool, which is newer than its copy in the run folder.
  std::map<std::string, fs::path> files;
  const fs::path home = recording_folder(path);
  // If hosts share a spool, only a recording's own host can tell whether its process runs.
  const fs::path spool = read_small_file(spool_link(path));
  for (const std::string& name : recorded_file_names(spool, host_name())) {
    if (listing != Listing::kThisHostsCopies) files.try_emplace(name, spool / name);
  }
  for (const std::string& name : recorded_file_names(home, listing == Listing::kAll ? "" : host_name()))
    files.try_emplace(name, home / name);
  RunFolder run{.path = path};
  for (auto& [name, file] : files) {
    // Another torchprof process may have moved the file out of the spool since it was listed.
    if (std::error_code ignored; !fs::exists(file, ignored)) file = home / name;
    try {
      if (const auto info = inspect_recording(file))
        (name.ends_with(kSampleSuffix) ? run.sample_files : run.recordings).push_back(*info);
    } catch (const std::runtime_error& error) {
      // The job may have deleted an exited helper's recording since it was listed.
      if (fs::exists(file)) run.unreadable.emplace_back(error.what());
    }
  }
  sort_by_age(run.recordings);
  sort_by_age(run.sample_files);
  if (run.recordings.empty() && run.unreadable.empty()) run.recordings = run.sample_files;
  if (listing == Listing::kAll) run.unseen_hosts = hosts_with_nothing_copied(run);
  return run;
}

RunFolder list_runs(const std::vector<fs::path>& paths) {
  RunFolder all{.path = paths.front()};
  std::set<fs::path> files;
  std::set<fs::path> sample_files;
  std::map<int, fs::path> folder_of_rank;
  for (const fs::path& path : paths) {
    RunFolder run = list_run(path);
    // Copies of a shared folder have files in common.
    std::erase_if(run.recordings,
                  [&](const RecordingInfo& info) { return !files.insert(info.path.filename()).second; });
    for (const int rank : ranks_of(run.recordings)) {
      if (folder_of_rank.try_emplace(rank, path).second) continue;
      throw std::runtime_error(fmt::format(
          "{} and {} both have rank {}, so they are not nodes of one job; `torchprof diff` compares runs",
          folder_of_rank[rank].string(), path.string(), rank));
    }
    std::ranges::move(run.recordings, std::back_inserter(all.recordings));
    for (const RecordingInfo& info : run.sample_files) {
      if (sample_files.insert(info.path.filename()).second) all.sample_files.push_back(info);
    }
    std::ranges::move(run.unreadable, std::back_inserter(all.unreadable));
  }
  sort_by_age(all.recordings);
  sort_by_age(all.sample_files);
  return all;
}

uint64_t hash_state(const RecordingInfo& info, uint64_t seed) {
  const FileHeader& header = info.header;
  const uint64_t hash = hash_text(info.path.filename().string(), seed);
  // Keep the first release's hash (file names only) for its finished runs, so their reports stay current.
  if (header.created == Ticks{} && !info.running()) return hash;
  const Ticks last_seen = header.sealed != Ticks{} ? header.sealed : info.last_anchor.ticks;
  return hash + static_cast<uint64_t>(last_seen) + static_cast<uint64_t>(header.reaped);
}

std::string recorded_state(const RunFolder& run) {
  uint64_t hash = run.unseen_hosts.size();
  for (const RecordingInfo& info : run.recordings) hash = hash_state(info, hash);
  return hexadecimal(hash);
}

void require_recordings(const RunFolder& run) {
  if (!run.recordings.empty()) return;
  if (!run.unreadable.empty()) throw std::runtime_error(run.unreadable.front());
  throw std::runtime_error(run.path.string() + " holds no recording" +
                           (run.unseen_hosts.empty() ? "" : ". " + advice_on_unseen_hosts(run)));
}

std::string advice_on_unseen_hosts(const RunFolder& run) {
  constexpr size_t kMaxNamed = 8;
  const std::span hosts(run.unseen_hosts);
  const size_t named = std::min(hosts.size(), kMaxNamed);
  const std::string more =
      named < hosts.size() ? fmt::format(" and {} more hosts", hosts.size() - named) : "";
  return valid_utf8(fmt::format(
      "What was recorded on {}{} is still in a local spool there. It is copied to the run's folder when "
      "the job ends there, or by `torchprof report {}` on that host.",
      fmt::join(hosts.first(named), ", "), more, run.path.string()));
}

}  // namespace torchprof

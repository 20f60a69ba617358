#include "report/read/run_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "collector/control.h"
#include "collector/host.h"
#include "collector/spool.h"
#include "collector/text.h"
#include "report/draft_file.h"

namespace torchprof {

namespace fs = std::filesystem;

namespace {

// Forked children share their parent's first anchor, so the time in the file's name decides.
void sort_by_age(std::vector<RecordingInfo>& recordings) {
  std::ranges::stable_sort(recordings, {},
                           [](const RecordingInfo& info) { return info.path.stem().extension(); });
}

// Only the best informed processes count: a node's torchrun has a Slurm task's rank, which its workers
// overrule.
std::set<int> ranks_of(const std::vector<RecordingInfo>& recordings) {
  RankSource best = RankSource::kNone;
  for (const RecordingInfo& info : recordings) best = std::max(best, info.header.rank_source);
  std::set<int> ranks;
  for (const RecordingInfo& info : recordings) {
    if (info.header.rank_source == best) ranks.insert(best == RankSource::kNone ? 0 : info.header.rank);
  }
  return ranks;
}

std::string stamp_of(const RunFolder& run) { return recording_folder(run.path) + "/.rendered"; }

}  // namespace

bool is_run_folder(const fs::path& path) {
  std::error_code ignored;
  return fs::is_directory(recording_folder(path), ignored);
}

RunFolder list_run(const fs::path& path) {
  // An original in the spool is newer than its copy.
  std::map<std::string, fs::path> files;
  for (const std::string& folder : {recording_folder(path), read_small_file(spool_link(path))}) {
    for (const std::string& name : names_in_folder(folder)) {
      if (name.ends_with(kRecordingSuffix)) files[name] = fs::path(folder) / name;
    }
  }
  RunFolder run{.path = path};
  for (const auto& [name, file] : files) {
    try {
      if (const auto info = inspect_recording(file)) run.recordings.push_back(*info);
    } catch (const std::runtime_error& error) {
      // A spent helper's may have been removed meanwhile.
      if (fs::exists(file)) run.unreadable.emplace_back(error.what());
    }
  }
  sort_by_age(run.recordings);
  return run;
}

RunFolder list_runs(const std::vector<fs::path>& paths) {
  RunFolder all{.path = paths.front()};
  std::set<fs::path> files;
  std::map<int, fs::path> homes;
  for (const fs::path& path : paths) {
    RunFolder run = list_run(path);
    // Copies of a shared folder have files in common.
    std::erase_if(run.recordings,
                  [&](const RecordingInfo& info) { return !files.insert(info.path.filename()).second; });
    for (const int rank : ranks_of(run.recordings)) {
      if (homes.try_emplace(rank, path).second) continue;
      throw std::runtime_error(fmt::format(
          "{} and {} both have rank {}, so they are not nodes of one job; `torchprof diff` compares runs",
          homes[rank].string(), path.string(), rank));
    }
    std::ranges::move(run.recordings, std::back_inserter(all.recordings));
    std::ranges::move(run.unreadable, std::back_inserter(all.unreadable));
  }
  sort_by_age(all.recordings);
  return all;
}

std::string recorded_state(const RunFolder& run) {
  uint64_t hash = 0;
  for (const RecordingInfo& info : run.recordings) {
    hash = hash_text(info.path.filename().string(), hash);
    if (info.running()) hash += static_cast<uint64_t>(info.last_anchor.ticks);
  }
  return hexadecimal(hash);
}

bool is_rendered(const RunFolder& run) { return read_small_file(stamp_of(run)) == recorded_state(run); }

void mark_rendered(const RunFolder& run) { write_small_file(stamp_of(run), recorded_state(run)); }

void collect_spool(const RunFolder& run) {
  const fs::path home = recording_folder(run.path);
  const fs::path spool = read_small_file(spool_link(run.path));
  for (const RecordingInfo& info : run.recordings) {
    if (info.path.parent_path() != spool) continue;
    const OpenFile original(info.path, O_RDONLY);
    DraftFile copy(home / info.path.filename());
    std::string block(16 * kChunkBytes, '\0');
    for (size_t offset = 0, got = 0; (got = original.read_at(offset, block.data(), block.size())) > 0;
         offset += got) {
      copy.append(std::string_view(block).substr(0, got));
    }
    copy.publish();
    if (!info.running()) fs::remove(info.path);
  }
  if (spool.empty() || std::ranges::any_of(run.recordings, &RecordingInfo::running)) return;
  unlink(control_path(spool).c_str());
  rmdir(spool.c_str());
}

}  // namespace torchprof

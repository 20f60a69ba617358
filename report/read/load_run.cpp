#include "report/read/load_run.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "collector/host.h"
#include "collector/text.h"
#include "report/read/backward_links.h"
#include "report/read/nesting.h"
#include "report/read/ranks.h"

namespace torchprof {
namespace {

// One line for all the recordings that read the same counter, so that their events keep their true order.
class Clocks {
 public:
  explicit Clocks(const std::vector<RecordingInfo>& recordings) {
    for (const RecordingInfo& info : recordings) {
      auto& [first, last] =
          anchors_.try_emplace(key(info), info.header.first_anchor, info.last_anchor).first->second;
      if (info.header.first_anchor.ticks < first.ticks) first = info.header.first_anchor;
      if (info.last_anchor.ticks > last.ticks) last = info.last_anchor;
    }
  }

  [[nodiscard]] ClockLine line(const RecordingInfo& info) const {
    const auto& [first, last] = anchors_.at(key(info));
    return {first, last};
  }

 private:
  using Key = std::tuple<std::string, std::string, ClockKind>;
  static Key key(const RecordingInfo& info) {
    return {field_text(info.header.host), field_text(info.header.boot_id), info.header.clock};
  }

  std::map<Key, std::pair<Anchor, Anchor>> anchors_;
};

std::optional<std::string> ending_of(const RecordingInfo& info) {
  const FileHeader& header = info.header;
  if (header.reaped != Ticks{} && WIFSIGNALED(header.wait_status)) {
    return "killed by " + signal_name(WTERMSIG(header.wait_status));
  }
  if (header.sealed != Ticks{} || info.alive) return std::nullopt;
  if (header.reaped == Ticks{}) return "ended without an orderly exit";
  return fmt::format("exited with status {}, skipping exit handlers", WEXITSTATUS(header.wait_status));
}

void add_spans(const Recording& recording, const ClockLine& clock, Process& process, Names& names) {
  std::unordered_map<NameId, NameIndex> name_indices;
  for (const auto& [id, name] : recording.names) name_indices[id] = names.intern(name.text, name.kind);
  std::unordered_map<int64_t, size_t> tracks_by_tid;
  for (size_t i = 0; i < process.tracks.size(); ++i) tracks_by_tid[process.tracks[i].tid] = i;
  for (const RecordedSpan& recorded : recording.spans) {
    const SpanStart& start = recorded.start;
    const ThreadRecord& thread = recording.threads.at(start.thread);
    const auto [track, added] = tracks_by_tid.try_emplace(thread.tid, process.tracks.size());
    if (added) process.tracks.push_back({thread.tid, valid_utf8(field_text(thread.name))});
    Span span{{clock.unix_time(start.begin), clock.unix_time(std::min(recorded.end, recording.end))}};
    span.name = name_indices.at(start.name);
    span.sequence_number = start.sequence_number;
    span.backward = start.forward_thread != 0;
    span.autograd_thread = span.backward ? start.forward_thread : thread.autograd_thread;
    span.unfinished = recorded.end == kNever;
    span.overlaps = recorded.ended_elsewhere;
    process.tracks[track->second].spans.push_back(span);
  }
}

void add_notices(const Recording& recording, Profile& profile) {
  const FileHeader& header = recording.info.header;
  for (const std::string& notice : recording.notices) profile.notices.push_back(valid_utf8(notice));
  if (header.disk_error != 0) {
    profile.notices.push_back(fmt::format("The recording of process {} stopped growing: {}.", header.pid,
                                          error_text(header.disk_error)));
  }
  if (header.evicted_events != 0) {
    profile.notices.push_back(
        fmt::format("The recording of process {} filled up, and {} events from the middle of the run were "
                    "evicted. Totals "
                    "cover what was kept. TORCHPROF_MAX_MB sets its size.",
                    header.pid, header.evicted_events));
  }
  if (header.lost_events != 0) {
    profile.notices.push_back(
        fmt::format("Process {} lost {} events for lack of room, so totals are too low.", header.pid,
                    header.lost_events));
  }
  profile.lost_events += header.lost_events + header.evicted_events;
}

Profile load_rank(int rank, const std::vector<ProcessImages>& members, const Clocks& clocks) {
  Profile profile{.rank = rank};
  std::vector<Interval> evicted;
  for (const ProcessImages& images : members) {
    const RecordingInfo& last = images.back();
    Process process{{.host = file_name_part(field_text(last.header.host)),
                     .pid = last.header.pid,
                     .finished = last.header.sealed != Ticks{},
                     .running = last.running(),
                     .ending = ending_of(last)}};
    for (const RecordingInfo& image : images) {
      const Recording recording = read_recording(image);
      const ClockLine clock = clocks.line(image);
      add_spans(recording, clock, process, profile.names);
      add_notices(recording, profile);
      for (const auto& [begin, end] : recording.evicted)
        evicted.push_back({clock.unix_time(begin), clock.unix_time(end)});
      if (process.command.empty()) process.command = valid_utf8(recording.command);
      if (image.header.rank_source != RankSource::kNone && !profile.world_size) {
        profile.world_size = image.header.world_size;
      }
    }
    nest_spans(process, profile.names);
    link_backward_spans(process);
    profile.processes.push_back(std::move(process));
  }
  Interval extent = kNoTime;
  for (const Process& process : profile.processes) {
    for (const Track& track : process.tracks) {
      for (const Span& span : track.spans) extent = hull(extent, span);
    }
  }
  profile.windows = subtract(unite({extent}), unite(evicted));
  profile.trace_name = members.front().front().path.stem().string() + ".pt.trace.json.gz";
  return profile;
}

}  // namespace

Source open_run(const RunFolder& run) {
  if (run.recordings.empty()) {
    throw std::runtime_error(run.unreadable.empty() ? run.path.string() + " holds no recording"
                                                    : run.unreadable.front());
  }
  Source source{.name = valid_utf8(run.path.filename().string()), .started = Nanos::max()};
  for (const std::string& reason : run.unreadable)
    source.notices.push_back(valid_utf8("Left out " + reason + "."));
  const auto clocks = std::make_shared<Clocks>(run.recordings);
  for (const RecordingInfo& info : run.recordings) {
    source.started = std::min(source.started, clocks->line(info).unix_time(info.header.first_anchor.ticks));
  }
  const Recording first = read_journal(run.recordings.front());
  source.settings = first.settings;
  source.command = valid_utf8(first.run_command);
  for (const auto& [rank, members] : group_by_rank(run.recordings)) {
    source.ranks.emplace_back(
        [rank = rank, members = members, clocks] { return load_rank(rank, members, *clocks); });
  }
  return source;
}

}  // namespace torchprof

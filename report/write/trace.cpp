#include "report/write/trace.h"

#include <fmt/format.h>

#include <map>

#include "collector/markers.h"
#include "collector/text.h"
#include "report/write/json.h"

namespace torchprof {
namespace {

// Kineto's three months: ranks share a base, and a double still resolves nanoseconds from it.
constexpr std::chrono::seconds kBasePeriod(7'889'238);
// Above any id that Linux gives out.
constexpr int64_t kFirstMadeUpId = 5'000'000;

std::string place_of(int64_t pid, int64_t tid) { return fmt::format(R"("pid":{},"tid":{},"ts":)", pid, tid); }

// Two sets would confuse the tools that look for these names.
bool has_profiler_steps(const Profile& profile) {
  PerName<char> is_step(profile.names);
  for (uint32_t i = 0; i < profile.names.size(); ++i) {
    is_step[NameIndex{i}] = landmark_of(profile.names[NameIndex{i}].text) == Landmark::kProfilerStep ? 1 : 0;
  }
  return std::ranges::any_of(profile.main().tracks, [&](const Track& track) {
    return std::ranges::any_of(track.spans, [&](const Span& span) { return is_step[span.name] != 0; });
  });
}

bool nests_in(const Track& track, const Interval& step) {
  for (const Nanos edge : {step.start, step.end}) {
    const auto after = std::ranges::lower_bound(track.spans, edge, {}, &Span::start);
    auto around = static_cast<uint32_t>(after - track.spans.begin() - 1);
    for (; around != kNoParent; around = track.spans[around].parent) {
      const Span& span = track.spans[around];
      if (span.end > edge && (span.start > step.start || span.end < step.end)) return false;
    }
  }
  return true;
}

}  // namespace

TraceWriter::TraceWriter(const std::filesystem::path& path, const std::filesystem::path& workshop,
                         Nanos run_start, const Profile* only_rank)
    : path_(path), file_(path, workshop), base_(run_start - run_start % kBasePeriod), start_(run_start) {
  text_ = "{\n\"schemaVersion\": 1,\n\"deviceProperties\": [],\n";
  if (only_rank != nullptr && only_rank->world_size) {
    // Holistic Trace Analysis finds the rank with a pattern that needs the space.
    text_ += fmt::format("\"distributedInfo\": {{\"rank\": {}", only_rank->rank);
    text_ += *only_rank->world_size > 0 ? fmt::format(", \"world_size\": {}}},\n", *only_rank->world_size)
                                        : "},\n";
  }
  text_ += fmt::format("\"displayTimeUnit\": \"ms\",\n\"baseTimeNanoseconds\": {},\n\"traceEvents\": [",
                       base_.count());
}

void TraceWriter::add(const Profile& profile, Progress& progress) {
  for (const Process& process : profile.processes) add_process(profile, process, progress);
}

void TraceWriter::publish() {
  text_ += fmt::format("\n],\n\"traceName\": {}\n}}\n", json_string(valid_utf8(path_.filename().string())));
  file_.write(std::move(text_));
  file_.publish();
}

void TraceWriter::add_process(const Profile& profile, const Process& process, Progress& progress) {
  const int64_t pid = claim_pid(process.pid);
  const bool helper = &process != profile.processes.data();
  const std::string role = profile.world_size
                               ? fmt::format("rank {}{}", profile.rank, helper ? " helper" : "")
                           : helper ? "helper"
                                    : "main";
  const std::string title = fmt::format("{} ({} pid {})", role, process.host, process.pid);
  add_metadata("process_name", place_of(pid, 0), "name", json_string(title));
  add_metadata("process_labels", place_of(pid, 0), "labels", "\"CPU\"");
  add_metadata("process_sort_index", place_of(pid, 0), "sort_index", std::to_string(pids_.size()));

  // First, so that a step is the parent of a range with the same times.
  if (!helper) add_steps(profile, pid);
  PerName<std::string> openings(profile.names);
  std::vector<std::string> places;
  for (const Track& track : process.tracks) {
    const auto position = static_cast<int64_t>(places.size());
    const std::string& place =
        places.emplace_back(place_of(pid, track.lane == 0 ? track.tid : kFirstMadeUpId + position));
    const std::string lane = track.lane == 0 ? "" : fmt::format(", overlapping ranges {}", track.lane);
    add_metadata("thread_name", place, "name",
                 json_string(fmt::format("thread {} ({}){}", track.tid, track.name, lane)));
    add_metadata("thread_sort_index", place, "sort_index", std::to_string(position));
    for (const Span& span : track.spans) {
      std::string& opening = openings[span.name];
      if (opening.empty()) {
        const Name& name = profile.names[span.name];
        opening =
            fmt::format(R"({{"ph":"X","cat":"{}","name":{},)",
                        name.kind == SpanKind::kRange ? "user_annotation" : "cpu_op", json_string(name.text));
      }
      add_span(span, opening, place);
      progress.advance();
    }
  }
  for (const auto& [forward, backward] : process.links) {
    add_flow("fwdbwd", next_id_++, process.span(forward).start, places[forward.track],
             process.span(backward).start, places[backward.track]);
  }
}

void TraceWriter::add_steps(const Profile& profile, int64_t pid) {
  if (has_profiler_steps(profile)) return;
  std::map<int64_t, const Track*> own_tracks;
  for (const Track& track : profile.main().tracks) own_tracks.emplace(track.tid, &track);
  // Steps go on their thread's track if they all nest there, and on one of their own if not.
  const bool nest = std::ranges::all_of(profile.loop.steps, [&](const Step& step) {
    return !profile.recorded(step) || !own_tracks.contains(step.tid) || nests_in(*own_tracks[step.tid], step);
  });
  std::set<int64_t> named;
  for (const Step& step : profile.loop.steps) {
    if (!profile.recorded(step)) continue;
    const std::string place = place_of(pid, nest ? step.tid : 2 * kFirstMadeUpId + step.tid);
    if (!nest && named.insert(step.tid).second) {
      add_metadata("thread_name", place, "name", fmt::format(R"("steps of thread {}")", step.tid));
      add_metadata("thread_sort_index", place, "sort_index", "-1");
    }
    add_span({step},
             fmt::format(R"({{"ph":"X","cat":"user_annotation","name":"ProfilerStep#{}",)", step.index),
             place);
  }
}

void TraceWriter::add_span(const Span& span, const std::string& opening, const std::string& place) {
  begin_event();
  text_ += opening;
  text_ += place;
  append_micros(text_, span.start - base_);
  text_ += R"(,"dur":)";
  append_micros(text_, span.length());
  text_ += R"(,"args":{"External id":)";
  append_integer(text_, next_id_++);
  if (span.sequence_number >= 0) {
    text_ += R"(,"Sequence number":)";
    append_integer(text_, span.sequence_number);
    text_ += R"(,"Fwd thread id":)";
    append_integer(text_, span.backward ? span.autograd_thread : 0);
  }
  if (span.cut) text_ += R"(,"cut":true)";
  if (span.unfinished) text_ += R"(,"unfinished":true)";
  text_ += "}}";
}

void TraceWriter::add_flow(std::string_view kind, int64_t id, Nanos from, const std::string& from_place,
                           Nanos to, const std::string& to_place) {
  const auto add_end = [&](std::string_view phase, const std::string& place, Nanos time) {
    begin_event();
    fmt::format_to(std::back_inserter(text_), R"({{{},"id":{},"cat":"{}","name":"{}",{})", phase, id, kind,
                   kind, place);
    append_micros(text_, time - base_);
    text_ += '}';
  };
  add_end(R"("ph":"s")", from_place, from);
  add_end(R"("ph":"f","bp":"e")", to_place, to);
}

void TraceWriter::add_metadata(std::string_view what, const std::string& place, std::string_view key,
                               const std::string& value) {
  begin_event();
  text_ += fmt::format(R"({{"ph":"M","name":"{}",{})", what, place);
  append_micros(text_, start_ - base_);
  text_ += fmt::format(R"(,"args":{{"{}":{}}}}})", key, value);
}

void TraceWriter::begin_event() {
  if (text_.size() >= GzipFile::kBlockBytes) {
    file_.write(std::exchange(text_, {}));
    text_.reserve(GzipFile::kBlockBytes + 4096);
  }
  text_ += std::exchange(first_event_, false) ? "\n" : ",\n";
}

// Processes of different hosts or containers may have the same pid.
int64_t TraceWriter::claim_pid(int64_t wanted) {
  while (!pids_.insert(wanted).second) wanted += kFirstMadeUpId;
  return wanted;
}

}  // namespace torchprof

#include "report/write/trace/trace.h"

#include <fmt/format.h>

#include "collector/recording/markers.h"
#include "report/attribute/module_spans.h"
#include "report/attribute/sample_spans.h"
#include "report/io/json.h"
#include "report/model/kineto_names.h"
#include "report/write/trace/lanes.h"

namespace torchprof {
namespace {

// If the program has its own ProfilerStep ranges, adding a second set would confuse the tools that read them.
bool has_profiler_steps(const Profile& profile) {
  NameCache known_names(profile.names, known_name_of);
  const auto is_step = [&](const Span& span) { return known_names[span.name] == KnownName::kProfilerStep; };
  return std::ranges::any_of(profile.main().tracks,
                             [&](const Track& track) { return std::ranges::any_of(track.spans, is_step); });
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

// Tools index this list by device id, so gaps are filled with placeholder devices.
std::string device_list(const Profile& profile) {
  std::vector<DeviceProperties> devices;
  for (const Process& process : profile.processes) {
    for (const DeviceProperties& device : process.gpu.devices) {
      while (std::ssize(devices) <= device.id)
        devices.push_back({.id = static_cast<int32_t>(devices.size())});
      if (device.id >= 0) devices[device.id] = device;
    }
  }
  const auto objects = transformed(devices, [](const DeviceProperties& device) {
    Json json;
    json.object([&] {
      json.field("id", device.id);
      json.field("name", device.name);
      json.field("totalGlobalMem", device.memory_bytes);
      for (const auto& [key, member] : kDeviceFields) json.field(key, device.*member);
    });
    return json.text();
  });
  return fmt::format("{}", fmt::join(objects, ",\n"));
}

std::string metadata_of(const Profile* only_rank) {
  if (only_rank == nullptr) return "\"deviceProperties\": [],\n\"mergedRanks\": true,\n";
  std::string text = fmt::format("\"deviceProperties\": [{}],\n", device_list(*only_rank));
  if (!only_rank->world_size) return text;
  // Holistic Trace Analysis finds the rank with a pattern that requires the space after the colon.
  text += fmt::format("\"distributedInfo\": {{\"rank\": {}", only_rank->rank);
  if (*only_rank->world_size > 0) text += fmt::format(", \"world_size\": {}", *only_rank->world_size);
  return text + "},\n";
}

void add_span_arguments(TraceEvents& events, const Span& span) {
  if (span.sequence_number >= 0) {
    events.argument("Sequence number", span.sequence_number);
    events.argument("Fwd thread id", span.backward ? span.autograd_thread : 0);
  }
  if (span.cut) events.argument("cut", "true");
  if (span.unfinished) events.argument("unfinished", "true");
}

void add_cpu_time(TraceEvents& events, const Process& process, int64_t tid, const Span& range) {
  if (const auto found = process.cpu_times.find({tid, range.start}); found != process.cpu_times.end())
    events.argument(kCpuTime, found->second);
}

void add_memory_events(TraceEvents& events, const Process& process, int64_t pid) {
  const std::string instant = R"({"ph":"i","s":"t","cat":"cpu_instant_event",)";
  const std::string change = instant + R"("name":"[memory]",)";
  const std::string failure = instant + R"("name":"[OutOfMemory]",)";
  std::map<int64_t, std::string> places;
  const auto begin = [&](const std::string& prefix, Device device, const MemoryMoment& moment) {
    std::string& place = places[moment.tid];
    if (place.empty()) place = place_of(pid, moment.tid);
    events.begin(prefix, place, {moment.time, moment.time});
    events.argument("Device Type", device.type);
    events.argument("Device Id", device.index);
    events.argument("Total Allocated", moment.allocated);
    events.argument("Total Reserved", moment.reserved);
  };
  for (const auto& [device, memory] : process.memory) {
    for (const MemoryEvent& event : memory.events) {
      begin(change, device, event);
      if (event.address != 0) events.argument("Addr", static_cast<int64_t>(event.address));
      events.argument("Bytes", event.bytes);
      events.end();
    }
    for (const OutOfMemory& error : memory.failures) {
      begin(failure, device, error);
      events.argument("Bytes", error.requested);
      events.end();
    }
  }
}

// Requests that overlap get a track each.
void add_requests(TraceEvents& events, const Profile& profile, const Process& process, int64_t pid) {
  Lanes lanes;
  std::vector<std::string> places;
  for (const Request& request : profile.requests) {
    if (request.pid != process.pid || !touches(process.windows, request)) continue;
    const auto lane = static_cast<int64_t>(lanes.place_disjoint(request));
    if (lane == std::ssize(places))
      places.push_back(events.add_track(pid, 7 * kFirstSyntheticId + lane,
                                        fmt::format("requests {}", lane + 1), lane - kFirstSyntheticId));
    events.begin(event_prefix("request", fmt::format("request {}", &request - profile.requests.data())),
                 places.at(lane), request);
    events.end();
  }
}

std::string title_of(const Module& module, bool backward) {
  const std::string title =
      module.path.empty() ? module.model + " (model)" : fmt::format("{} ({})", module.path, module.type);
  return backward ? title + " backward" : title;
}

}  // namespace

TraceWriter::TraceWriter(const std::filesystem::path& path, const std::filesystem::path& staging,
                         Nanos run_start, const Profile* only_rank)
    : events_(path, staging, run_start, metadata_of(only_rank)), merged_(only_rank == nullptr) {}

void TraceWriter::add(const Profile& profile, const Attribution& attribution, Progress& progress) {
  // Host processes are written first, so that they keep their pid if a device has the same number.
  std::vector<HostTracks> hosts;
  SpanArguments arguments(events_, profile);
  const RankOutput output{events_, profile, arguments, progress, !has_profiler_steps(profile)};
  for (const ProcessAttribution& source : attribution) hosts.push_back(add_process(output, source));
  for (size_t i = 0; i < hosts.size(); ++i) add_gpu_tracks(output, attribution[i], hosts[i]);
  arguments.add_tables(hosts.front().pid);
}

HostTracks TraceWriter::add_process(const RankOutput& output, const ProcessAttribution& source) {
  const Profile& profile = output.profile;
  SpanArguments& arguments = output.arguments;
  const Process& process = source.process();
  const bool helper = &process != profile.processes.data();
  std::string role = helper ? "helper" : "main";
  if (profile.world_size || merged_) role = fmt::format("rank {}{}", profile.rank, helper ? " helper" : "");
  HostTracks host{.title = fmt::format("{} ({} pid {})", role, process.host, process.pid)};
  host.pid = events_.add_process(process.pid, host.title, "CPU");
  events_.add_windows("recordedWindows", host.pid, process.windows);
  events_.add_windows("gpuWindows", host.pid, process.gpu.windows);

  // Steps are written first, so that a step becomes the parent of a range with the same times.
  if (!helper && output.make_steps) add_steps(profile, host.pid);
  for (const Collective& collective : process.gpu.collectives)
    host.collectives[{collective.tid, collective.start}] = &collective.arguments;
  PerName<std::string> prefixes(profile.names);
  std::vector<std::string> places;
  for (const Track& track : process.tracks) {
    const auto position = static_cast<int64_t>(places.size());
    const std::string lane = track.lane == 0 ? "" : fmt::format(", overlapping ranges {}", track.lane);
    const std::string& place = places.emplace_back(
        events_.add_track(host.pid, track.lane == 0 ? track.tid : kFirstSyntheticId + position,
                          fmt::format("thread {} ({}){}", track.tid, track.name, lane), 2 * position));
    int64_t id = host.first_ids.emplace_back(events_.reserve_ids(std::ssize(track.spans)));
    for (const Span& span : track.spans) {
      const Name& name = profile.names[span.name];
      std::string& prefix = prefixes[span.name];
      const std::string_view category = name.kind == SpanKind::kRange ? "user_annotation" : "cpu_op";
      if (prefix.empty()) prefix = event_prefix(category, name.text);
      span.exact_name == 0 ? events_.begin(prefix, place, span)
                           : events_.begin(event_prefix(category, profile.exact_name(span)), place, span);
      events_.argument("External id", id++);
      add_span_arguments(events_, span);
      arguments.add_inputs(span.inputs);
      const bool is_range = name.kind == SpanKind::kRange;
      const Origin& origin =
          source.origin({static_cast<uint32_t>(position), static_cast<uint32_t>(&span - track.spans.data())});
      if (origin.outermost || is_range) arguments.add_origin(origin);
      arguments.add_stack(span.stack);
      if (is_range) add_cpu_time(events_, process, track.tid, span);
      if (const Arguments* values = host.collective(track.tid, span, name)) events_.arguments(*values);
      events_.end();
      output.progress.advance();
    }
  }
  for (const auto& [forward, backward] : process.links) {
    events_.add_flow("fwdbwd", process.span(forward).start, places[forward.track],
                     process.span(backward).start, places[backward.track]);
  }
  add_modules(profile, source, host.pid);
  add_samples(profile, process, host.pid);
  add_requests(events_, profile, process, host.pid);
  add_memory_events(events_, process, host.pid);
  return host;
}

// Module calls get a track directly below their thread, and a category that no tool reads as operators.
void TraceWriter::add_modules(const Profile& profile, const ProcessAttribution& source, int64_t pid) {
  std::map<std::pair<ModuleIndex, bool>, std::pair<std::string, std::string>> texts;
  for (uint32_t track = 0; track < source.process().tracks.size(); ++track) {
    const std::vector<ModuleSpan> spans = module_spans(profile, source, track);
    if (spans.empty()) continue;
    const std::string place = events_.add_track(
        pid, 3 * kFirstSyntheticId + track,
        fmt::format("modules of thread {}", source.process().tracks[track].tid), 2 * int64_t{track} + 1);
    for (const ModuleSpan& span : spans) {
      auto& [prefix, path] = texts[{span.module, span.backward}];
      if (prefix.empty()) {
        prefix = event_prefix("nn_module", title_of(profile.stacks[span.module], span.backward));
        path = json_string(profile.stacks[span.module].full_path());
      }
      events_.begin(prefix, place, span);
      events_.argument("Module", path);
      events_.end();
    }
  }
}

// Like module calls, these have tracks and categories of their own.
void TraceWriter::add_samples(const Profile& profile, const Process& process, int64_t pid) {
  const SampledProcess* sampled = profile.samples.of(process.pid);
  if (sampled == nullptr) return;
  const Stacks& stacks = profile.samples.stacks;
  int64_t position = 2 * std::ssize(process.tracks);
  const auto add_track = [&](int64_t base, std::string_view what, int64_t tid) {
    ++position;
    return events_.add_track(pid, base * kFirstSyntheticId + position,
                             fmt::format("{} of thread {}", what, tid), position);
  };
  for (const SampledThread& thread : sampled->threads) {
    std::string place;
    for (const SampleSpan& span : sample_spans(stacks, thread, process.windows)) {
      if (place.empty()) place = add_track(5, "Python samples", thread.tid);
      events_.begin(event_prefix("python_sample", readable_frame(stacks[span.frame])), place, span);
      events_.end();
    }
    place.clear();
    for (const Collections& span : collection_spans(*sampled, thread.tid, process.windows)) {
      if (place.empty()) place = add_track(6, "garbage collections", thread.tid);
      events_.begin(event_prefix("python_gc", "garbage collection"), place, span);
      events_.argument("generation", int64_t{span.generation});
      events_.end();
    }
  }
}

void TraceWriter::add_steps(const Profile& profile, int64_t pid) {
  std::map<int64_t, const Track*> thread_tracks;
  for (const Track& track : profile.main().tracks) thread_tracks.emplace(track.tid, &track);
  // Steps go on their thread's track if they all nest there, and otherwise on a separate track.
  const bool nest = std::ranges::all_of(profile.loop.steps, [&](const Step& step) {
    return !profile.recorded(step) || !thread_tracks.contains(step.tid) ||
           nests_in(*thread_tracks[step.tid], step);
  });
  std::set<int64_t> named;
  for (const Step& step : profile.loop.steps) {
    if (!profile.recorded(step)) continue;
    const int64_t tid = nest ? step.tid : 2 * kFirstSyntheticId + step.tid;
    if (!nest && named.insert(step.tid).second)
      events_.add_track(pid, tid, fmt::format("steps of thread {}", step.tid), -1);
    events_.begin(event_prefix("user_annotation", fmt::format("ProfilerStep#{}", step.index)),
                  place_of(pid, tid), step);
    events_.argument("External id", events_.reserve_ids(1));
    if (step.cpu_time) events_.argument(kStepCpuTime, *step.cpu_time);
    events_.end();
  }
}

}  // namespace torchprof

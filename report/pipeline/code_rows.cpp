#include "report/pipeline/code_rows.h"

#include <fmt/format.h>

#include "report/attribute/module_spans.h"
#include "report/attribute/sample_spans.h"

namespace torchprof {

std::vector<CodeRow> code_rows(const Profile& profile, const ProcessAttribution& source,
                               const Interval& extent) {
  const Process& process = source.process();
  std::vector<CodeRow> rows;
  const auto add_row = [&](TimelineRow::Kind kind, const char* title, int64_t tid,
                           std::vector<CodeSlice> slices) {
    const std::string thread = tid == process.pid ? "main thread" : fmt::format("thread {}", tid);
    if (!slices.empty()) rows.push_back({{kind, process.pid, tid, title, thread}, std::move(slices)});
  };
  std::vector<CodeRow> lanes;  // requests overlap, so each goes in the first row that is free
  for (const Request& request : profile.requests) {
    if (!touches({extent}, request)) continue;
    auto lane = std::ranges::find_if(
        lanes, [&](const CodeRow& row) { return row.slices.back().end <= request.start; });
    if (lane == lanes.end())
      lane = lanes.insert(lane, CodeRow{{TimelineRow::Kind::kPath, request.pid, 0, "Requests"}});
    lane->slices.push_back(
        {request, SliceKind::kRange, fmt::format("request {}", &request - profile.requests.data())});
  }
  std::ranges::move(lanes, std::back_inserter(rows));
  for (uint32_t track = 0; track < process.tracks.size(); ++track) {
    std::vector<CodeSlice> slices;
    for (const ModuleSpan& span : module_spans(profile, source, track)) {
      if (!touches({extent}, span)) continue;
      const Module& module = profile.stacks[span.module];
      const std::string name = module.path.empty()
                                   ? module.model
                                   : module.path.substr(module.path.rfind('.') + 1) + " " + module.type;
      slices.push_back(
          {span, SliceKind::kModule, span.backward ? name + " backward" : name, module.full_path()});
    }
    add_row(TimelineRow::Kind::kModules, "Modules", process.tracks[track].tid, std::move(slices));
  }
  const SampledProcess* sampled = profile.samples.main();
  if (sampled == nullptr) return rows;
  const Stacks& stacks = profile.samples.stacks;
  for (const SampledThread& thread : sampled->threads) {
    const std::vector<SampleSpan> spans = sample_spans(stacks, thread, {extent});
    if (std::ranges::any_of(spans, [&](const SampleSpan& span) { return stacks[span.frame].is_own(); }) ||
        thread.tid == process.pid) {
      add_row(TimelineRow::Kind::kSamples, "Python samples", thread.tid,
              transformed(spans, [&](const SampleSpan& span) {
                return CodeSlice{span, SliceKind::kSample, readable_frame(stacks[span.frame])};
              }));
    }
    add_row(TimelineRow::Kind::kSamples, "Garbage collection", thread.tid,
            transformed(collection_spans(*sampled, thread.tid, {extent}), [](const Collections& span) {
              return CodeSlice{span, SliceKind::kCollection, fmt::format("generation {}", span.generation)};
            }));
  }
  return rows;
}

std::vector<CodeRow> critical_path_rows(const Replay& replay, const Interval& step) {
  const std::vector<PathStretch> path = path_within(replay, step);
  std::vector<CodeRow> rows;
  for (const bool on_host : {true, false}) {
    CodeRow row{{TimelineRow::Kind::kPath, replay.profile().main().pid, 0,
                 on_host ? "Critical: host" : "Critical: GPU"}};
    for (const PathStretch& stretch : path) {
      if (stretch.on_host == on_host) row.slices.push_back({stretch, SliceKind::kCritical, stretch.name});
    }
    if (!row.slices.empty()) rows.push_back(std::move(row));
  }
  return rows;
}

}  // namespace torchprof

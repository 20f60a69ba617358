// Writes one process's GPU activity to the trace: CUDA calls on their threads' tracks, a track for each
// stream, flow arrows from launches to their work, and each range's extent on the device.
#pragma once

#include <map>

#include "report/attribute/attribution.h"
#include "report/io/progress.h"
#include "report/write/trace/span_arguments.h"

namespace torchprof {

// The ids that a process's host spans were written with, which its GPU events refer to.
struct HostTracks {
  std::string title;
  int64_t pid = 0;
  std::vector<int64_t> first_ids;                                     // the first id on each track
  std::map<std::pair<int64_t, Nanos>, const Arguments*> collectives;  // by thread and start

  [[nodiscard]] int64_t external_id(SpanPlace place) const { return first_ids[place.track] + place.span; }
  [[nodiscard]] const Arguments* collective(int64_t tid, const Span& span, const Name& name) const {
    if (name.text != "record_param_comms") return nullptr;
    const auto found = collectives.find({tid, span.start});
    return found == collectives.end() ? nullptr : found->second;
  }
};

// What is shared while one rank's events are written.
struct RankOutput {
  TraceEvents& events;
  const Profile& profile;
  SpanArguments& arguments;
  Progress& progress;
  bool make_steps;  // each step gets a ProfilerStep range, on the host and on the streams that ran its work
};

void add_gpu_tracks(const RankOutput& output, const ProcessAttribution& source, const HostTracks& host);

}  // namespace torchprof

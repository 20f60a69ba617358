// One process's GPU activity in the trace: its CUDA calls among its threads' spans, a track for each stream,
// arrows from launches to their work, and the ranges as the device ran them.
#pragma once

#include <map>

#include "report/attribute/attribution.h"
#include "report/io/progress.h"
#include "report/write/trace/span_arguments.h"

namespace torchprof {

// How a process's spans were written.
struct HostTracks {
  std::string title;
  int64_t pid = 0;
  std::vector<int64_t> first_ids;                                     // of each track's spans
  std::map<std::pair<int64_t, Nanos>, const Arguments*> collectives;  // by thread and start

  [[nodiscard]] int64_t external_id(SpanPlace place) const { return first_ids[place.track] + place.span; }
  [[nodiscard]] const Arguments* collective(int64_t tid, const Span& span, const Name& name) const {
    if (name.text != "record_param_comms") return nullptr;
    const auto found = collectives.find({tid, span.start});
    return found == collectives.end() ? nullptr : found->second;
  }
};

// `make_steps` adds a range for each step.
void add_gpu_tracks(TraceEvents& events, const Profile& profile, const ProcessAttribution& source,
                    const HostTracks& host, SpanArguments& arguments, bool make_steps, Progress& progress);

}  // namespace torchprof

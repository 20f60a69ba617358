// Writes a Chrome trace in Kineto's layout, which Perfetto, Holistic Trace Analysis and torch-tb-profiler
// expect: metadata first, one event per line, a name on every event, and strict nesting.
#pragma once

#include "report/io/progress.h"
#include "report/write/trace/gpu_tracks.h"

namespace torchprof {

class TraceWriter {
 public:
  // `only_rank` is null for a merged trace. The temporary file goes in `staging`, because viewers treat every
  // file in the traces folder as a trace.
  TraceWriter(const std::filesystem::path& path, const std::filesystem::path& staging, Nanos run_start,
              const Profile* only_rank);

  void add(const Profile& profile, const Attribution& attribution, Progress& progress);
  void shift_clock(Nanos offset) { events_.shift_clock(offset); }
  void commit() { events_.commit(); }

 private:
  HostTracks add_process(const RankOutput& output, const ProcessAttribution& source);
  void add_modules(const Profile& profile, const ProcessAttribution& source, int64_t pid);
  void add_samples(const Profile& profile, const Process& process, int64_t pid);
  void add_steps(const Profile& profile, int64_t pid);

  TraceEvents events_;
  bool merged_;
};

}  // namespace torchprof

// The Chrome trace, as Kineto lays it out, because that is what Perfetto, Holistic Trace Analysis and
// torch-tb-profiler expect: metadata first, one event a line, a name on every event, and strict nesting.
#pragma once

#include <set>

#include "report/profile.h"
#include "report/write/gzip_file.h"
#include "report/write/progress.h"

namespace torchprof {

class TraceWriter {
 public:
  // `only_rank` is null for a trace of several ranks. Drafts go in `workshop`, since viewers take every file
  // in the traces' folder for a trace.
  TraceWriter(const std::filesystem::path& path, const std::filesystem::path& workshop, Nanos run_start,
              const Profile* only_rank);

  void add(const Profile& profile, Progress& progress);
  void publish();

 private:
  void add_process(const Profile& profile, const Process& process, Progress& progress);
  void add_steps(const Profile& profile, int64_t pid);
  void add_span(const Span& span, const std::string& opening, const std::string& place);
  void add_flow(std::string_view kind, int64_t id, Nanos from, const std::string& from_place, Nanos to,
                const std::string& to_place);
  void add_metadata(std::string_view what, const std::string& place, std::string_view key,
                    const std::string& value);
  void begin_event();
  int64_t claim_pid(int64_t wanted);

  std::filesystem::path path_;
  GzipFile file_;
  std::string text_;
  Nanos base_;
  Nanos start_;
  bool first_event_ = true;
  int64_t next_id_ = 1;
  std::set<int64_t> pids_;
};

}  // namespace torchprof

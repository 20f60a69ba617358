#include "report/render/trace_files.h"

#include <fmt/format.h>

#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr const char* kMergedTrace = "merged.json.gz";

}  // namespace

void TraceFiles::add_rank_trace(const Profile& profile, const Attribution& attribution, Progress& progress) {
  attempt([&] {
    uint64_t events = 0;
    for (const Process& process : profile.processes) {
      events += process.gpu.calls.size() + process.gpu.events.size();
      for (const Track& track : process.tracks) events += track.spans.size();
    }
    progress.begin(fmt::format("writing the trace of rank {}", profile.rank),
                   events * (source_.ranks.size() > 1 ? 2 : 1));
    std::filesystem::create_directories(folder_ / "traces");
    TraceWriter writer(folder_ / "traces" / profile.trace_name, folder_, source_.started, &profile);
    writer.add(profile, attribution, progress);
    writer.commit();
    written_.insert(profile.trace_name);
  });
}

void TraceFiles::adopt_rank_trace(const std::string& name, const std::string& failure) {
  written_.insert(name);
  if (failure_.empty()) failure_ = failure;
}

void TraceFiles::add_to_merged(const Profile& profile, const Attribution& attribution, Nanos shift,
                               Progress& progress) {
  if (source_.ranks.size() == 1) return;
  attempt([&] {
    if (!merged_) merged_.emplace(folder_ / kMergedTrace, folder_, source_.started, nullptr);
    merged_->shift_clock(shift);
    merged_->add(profile, attribution, progress);
  });
}

void TraceFiles::finish(uint64_t max_embed_bytes, Summary& summary) {
  attempt([&] {
    if (merged_) merged_->commit();
    const std::string path = merged_ ? kMergedTrace : "traces/" + *written_.begin();
    const uint64_t bytes = std::filesystem::file_size(folder_ / path);
    summary.trace = {valid_utf8(path), bytes, bytes <= max_embed_bytes};
    remove_outdated();
  });
  if (!failure_.empty()) summary.add_notice("The trace could not be written: " + failure_ + ".");
}

void TraceFiles::attempt(const std::function<void()>& work) {
  if (!failure_.empty()) return;
  try {
    work();
  } catch (const std::system_error& error) {
    failure_ = error.code().message();
    merged_.reset();
  }
}

// Removes traces left by an earlier report of a running job, which may have chosen other main processes.
void TraceFiles::remove_outdated() const {
  constexpr std::string_view kSuffix = ".pt.trace.json.gz";
  for (const std::string& name : names_in_folder(folder_ / "traces")) {
    if (written_.contains(name) || !name.ends_with(kSuffix)) continue;
    const std::string recording =
        name.substr(0, name.size() - kSuffix.size()) + std::string(kRecordingSuffix);
    if (std::filesystem::exists(folder_ / "recording" / recording))
      std::filesystem::remove(folder_ / "traces" / name);
  }
}

}  // namespace torchprof

#include "report/read/recording/load_run.h"

#include <fmt/format.h>

#include <memory>

#include "collector/base/text.h"
#include "collector/config/run.h"
#include "report/io/readable.h"
#include "report/prepare/backward_links.h"
#include "report/prepare/nesting.h"
#include "report/read/recording/attempts.h"
#include "report/read/recording/recorded_gpu.h"
#include "report/read/recording/recorded_memory.h"
#include "report/read/recording/recorded_requests.h"
#include "report/read/recording/recorded_samples.h"
#include "report/read/recording/window_choice.h"
#include "report/steps/complete_steps.h"
#include "report/steps/notebook_steps.h"
#include "report/steps/sequences.h"
#include "report/symbolize/copied_files.h"

namespace torchprof {
namespace {

// A helper that exited without ever opening a window has nothing to report.
bool is_unused_helper(const RecordingInfo& info) {
  const FileHeader& header = info.header;
  return !info.alive && (header.following != 0 || header.helper_of != 0) && header.window_begin == Ticks{};
}

// Returns nullopt if the job deleted this helper's recording after the run was listed.
std::optional<ProcessRecord> read_if_kept(const ProcessImages& images, const Clocks& clocks,
                                          Profile& profile) {
  try {
    return read_process(images, clocks, profile);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory || profile.processes.empty() ||
        images.back().header.helper_of == 0)
      throw;
    return std::nullopt;
  }
}

StepEvidence step_evidence(const ProcessRecord& record) {
  const ScheduleKind schedule = record.settings.schedule.kind;
  const bool open_step_recorded = record.open_step && covers(record.recorded, *record.open_step);
  return {.process = record.process,
          .intact = subtract(record.recorded, record.evicted),
          .life = record.life,
          .open_step = open_step_recorded ? record.open_step : std::nullopt,
          .module_calls = record.module_calls,
          .may_infer = record.settings.step.empty(),
          .recorded_whole_run = schedule != ScheduleKind::kClock && schedule != ScheduleKind::kManual &&
                                record.evicted.empty()};
}

Profile load_rank(int rank, const std::vector<ProcessImages>& members,
                  const std::vector<RecordingInfo>& sample_files, const Clocks& clocks,
                  const RunSelection& selection, const std::shared_ptr<KeptQuotes>& quotes) {
  Profile profile{.rank = rank, .quotes = quotes};
  profile.trace_name = members.front().front().path.stem().string() + ".pt.trace.json.gz";
  profile.ran_operators = members.front().front().path.extension() != kSampleSuffix;
  FileFacts files;
  const auto leave_out = [&](const ProcessImages& images) {
    // Until the main process has ended, the rank's windows can change.
    const bool is_final =
        profile.main().state.has_ended() && !images.back().alive && state_of(images.back()).has_ended();
    if (selection.on_unused && is_final && images.back().header.helper_of != 0)
      std::ranges::for_each(images, selection.on_unused);
  };
  for (const ProcessImages& images : members) {
    if (!profile.processes.empty() && is_unused_helper(images.back())) {
      leave_out(images);
      continue;
    }
    const uint64_t lost_before = profile.lost_events;
    std::optional<ProcessRecord> kept = read_if_kept(images, clocks, profile);
    if (!kept) continue;
    ProcessRecord& record = *kept;
    Process& process = record.process;
    link_backward_spans(process);
    record.compiled_code.trace_to_source(process, profile);
    keep_requests(record, profile);
    if (profile.processes.empty()) {
      complete_steps(step_evidence(record), record.loop, profile);
      process.windows = choose_windows(record, profile, profile.notices);
      profile.life = record.life;
      profile.groups = std::move(record.groups);
      profile.debug_variables = transformed(record.debug_variables, short_name);
      files = {record.library_folders, std::move(record.cells)};
      profile.observed = record.recorded;
      if (!process.gpu.devices.empty() && !record.gpu_captured.empty())
        profile.gpu_traced_from = std::min(record.gpu_captured.front().start, record.cupti_touched);
      profile.device_readings = std::move(record.device_readings);
      profile.loop = std::move(record.loop);
    } else {
      process.has_own_steps = record.loop.source > StepSource::kRepeatedRange;
      process.windows = choose_helper_windows(record, profile);
    }
    trim_gpu_activity(record, profile);
    trim_memory(record, profile);
    if (trim_to_windows(process)) link_backward_spans(process);
    if (profile.processes.empty()) check_for_missing_gpu_work(record, profile);
    const bool has_nothing =
        process.tracks.empty() && process.gpu.events.empty() && images.back().header.reaped == Ticks{};
    if (profile.processes.empty() || !has_nothing) {
      profile.processes.push_back(std::move(process));
    } else if (profile.lost_events == lost_before) {
      leave_out(images);
    }
  }
  if (!profile.ran_operators)
    profile.notices = {"The job has run no PyTorch operator, so there are only Python samples."};
  add_samples(sample_files, members.front(), files, clocks, profile);
  separate_cells(profile);
  find_sequences(profile);
  return profile;
}

// A helper that has ended never changes, and its recording may be deleted, so it is no part of the state.
RankInputs inputs_of(const std::vector<ProcessImages>& members,
                     const std::vector<RecordingInfo>& sample_files) {
  RankInputs inputs;
  for (const ProcessImages& images : members) {
    for (const RecordingInfo& info : images) {
      inputs.files.insert(hash_text(info.path.filename().string()));
      if (&images == members.data() || !state_of(info).has_ended())
        inputs.state = hash_state(info, inputs.state);
    }
  }
  for (const RecordingInfo& info : sample_files)
    inputs.files.insert(hash_text(info.path.filename().string()));
  return inputs;
}

}  // namespace

Source open_run(const RunFolder& run, const RunSelection& selection) {
  require_recordings(run);
  const std::vector<std::vector<RecordingInfo>> attempts = split_into_attempts(run.recordings);
  const size_t shown = selection.attempt.value_or(attempts.size());
  if (shown < 1 || shown > attempts.size()) {
    throw std::runtime_error(
        fmt::format("{} has no attempt {}: it has {}", run.path.string(), shown,
                    attempts.size() == 1 ? "only one" : fmt::format("1 to {}", attempts.size())));
  }
  const std::vector<RecordingInfo>& recordings = attempts[shown - 1];
  Source source{.name = valid_utf8(run.path.filename().string()),
                .is_recording = true,
                .started = Nanos::max(),
                .copies = copies_of_run(run.path),
                .quotes = std::make_shared<KeptQuotes>(
                    fmt::format("{}/quotes.{}.json", recording_folder(run.path), shown))};
  if (attempts.size() > 1) source.notices.push_back(describe_attempts(attempts, shown));
  if (!run.unseen_hosts.empty()) source.notices.push_back(advice_on_unseen_hosts(run));
  for (const std::string& reason : run.unreadable)
    source.notices.push_back(valid_utf8("Left out " + reason + "."));
  const auto clocks = std::make_shared<Clocks>(run.all_files());
  for (const RecordingInfo& info : recordings)
    source.started = std::min(source.started, clocks->line(info).unix_time(info.begin()));
  const Recording first = read_outline(recordings.front());
  source.settings = settings_from(first.settings);
  source.command = valid_utf8(first.run_command);
  const auto ranks = group_by_rank(recordings);
  auto sample_files = assign_sample_files(run.sample_files, ranks);
  for (const auto& [rank, members] : ranks) {
    const auto load = [rank = rank, members = members, files = sample_files[rank], clocks, selection,
                       quotes = source.quotes] {
      return load_rank(rank, members, files, *clocks, selection, quotes);
    };
    source.ranks.push_back({rank, inputs_of(members, sample_files[rank]), load});
  }
  return source;
}

}  // namespace torchprof

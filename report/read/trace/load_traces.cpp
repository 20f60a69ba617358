#include "report/read/trace/load_traces.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/prepare/backward_links.h"
#include "report/prepare/nesting.h"
#include "report/read/trace/launch_notices.h"
#include "report/read/trace/load_events.h"
#include "report/read/trace/saved_surveys.h"
#include "report/read/trace/trace_files.h"
#include "report/read/trace/trace_steps.h"
#include "report/read/trace/trace_stream.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;
using Ranks = std::map<int, std::vector<TracePart>>;

// Total bytes of records cached by the first pass, which saves decompressing and parsing the files again.
constexpr size_t kRecordCacheBytes = 128'000'000;

bool overlap_in_time(const TracePart& a, const TracePart& b) {
  return a.extent.start < b.extent.end && b.extent.start < a.extent.end;
}

// Files without a rank share one if the same process wrote them at different times.
int choose_rank(const Ranks& ranks, const TracePart& part) {
  for (const auto& [rank, parts] : ranks) {
    if (parts.front().main_pid != part.main_pid || parts.front().host != part.host) continue;
    const auto conflicts = [&](const TracePart& other) {
      return overlap_in_time(part, other) && part.extent != other.extent;
    };
    if (std::ranges::none_of(parts, conflicts)) return rank;
  }
  int unused = 0;
  while (ranks.contains(unused)) ++unused;
  return unused;
}

// SGLang writes its merged trace next to the ranks' own traces, and without their time base.
void drop_merged_copies(std::vector<TracePart>& parts, std::vector<std::string>& notices) {
  std::set<std::pair<int64_t, Nanos>> originals;
  for (const TracePart& part : parts) {
    if (part.original_pids.empty()) originals.emplace(part.main_pid, part.extent.length());
  }
  std::erase_if(parts, [&](const TracePart& part) {
    if (part.original_pids.empty() || !originals.contains({part.main_pid, part.extent.length()}))
      return false;
    const std::string notice = fmt::format("Left out the ranks in {} whose own traces were read too.",
                                           valid_utf8(part.path.filename().string()));
    if (notices.empty() || notices.back() != notice) notices.push_back(notice);
    return true;
  });
}

// A folder of folders may hold one job's windows, or several jobs.
void notice_mixed_jobs(const Ranks& ranks, std::vector<std::string>& notices) {
  for (const auto& [rank, parts] : ranks) {
    const TracePart& first = parts.front();
    for (const TracePart& part : parts) {
      if (part.main_pid == first.main_pid || part.path.parent_path() == first.path.parent_path()) continue;
      notices.push_back(valid_utf8(fmt::format(
          "Different processes wrote the traces of rank {} in {} and in {}, which were read as one "
          "run. If they are separate jobs, give torchprof one folder at a time.",
          rank, first.path.parent_path().string(), part.path.parent_path().string())));
      return;
    }
  }
}

// A run is named after its only file, or after the folder of its files.
std::string name_of_traces(const std::vector<TracePath>& files) {
  const fs::path first = fs::absolute(files.front().path).lexically_normal();
  if (files.size() == 1) return valid_utf8(first.filename().string());
  fs::path folder = first.parent_path();
  const std::string last = fs::absolute(files.back().path).lexically_normal().string();
  while (!files.front().named && folder.has_relative_path() && !last.starts_with(folder.string() + "/"))
    folder = folder.parent_path();
  return valid_utf8((folder.has_relative_path() ? folder : first.parent_path()).filename().string());
}

Ranks group_by_rank(std::vector<TracePart> parts, std::vector<std::string>& notices) {
  std::ranges::stable_sort(parts, {}, [](const TracePart& part) { return !part.rank; });
  Ranks ranks;
  std::vector<std::string> guesses;
  for (TracePart& part : parts) {
    const std::string name = valid_utf8(part.path.filename().string());
    const int rank = part.rank ? *part.rank : choose_rank(ranks, part);
    std::vector<TracePart>& own = ranks[rank];
    const auto conflict =
        std::ranges::find_if(own, [&](const TracePart& other) { return overlap_in_time(part, other); });
    if (conflict != own.end()) {
      notices.push_back(fmt::format("Left out {}: {} has rank {} at the same time.", name,
                                    valid_utf8(conflict->path.filename().string()), rank));
      continue;
    }
    if (!part.rank) guesses.push_back(fmt::format("{} as rank {}", name, rank));
    own.push_back(std::move(part));
  }
  if (ranks.size() > 1 && !guesses.empty())
    notices.push_back(fmt::format("Files that name no rank were given one: {}.", fmt::join(guesses, ", ")));
  for (auto& [rank, own] : ranks)
    std::ranges::sort(own, {}, [](const TracePart& part) { return part.extent.start; });
  return ranks;
}

// Kineto gives autograd's thread id only on backward spans. Each id is assigned to the forward thread that
// has the most matching sequence numbers.
void number_forward_threads(Process& process) {
  std::map<uint32_t, std::vector<int64_t>> wanted;
  each_span(process, [&](const Span& span) {
    if (span.backward) wanted[span.autograd_thread].push_back(span.sequence_number);
  });
  for (auto& [thread, numbers] : wanted) {
    std::ranges::sort(numbers);
    const auto is_free = [](const Span& span) {
      return span.autograd_thread == 0 && span.sequence_number >= 0;
    };
    const auto best =
        std::ranges::max_element(process.tracks, {}, [&, &numbers = numbers](const Track& track) {
          return std::ranges::count_if(track.spans, [&](const Span& span) {
            return is_free(span) && std::ranges::binary_search(numbers, span.sequence_number);
          });
        });
    for (Span& span : best->spans) {
      if (is_free(span)) span.autograd_thread = thread;
    }
  }
}

Profile load_rank(int rank, std::vector<TracePart>& parts, const std::string& step_marker) {
  const TracePart& first = parts.front();
  Profile profile{.rank = rank, .life = hull(first.extent, parts.back().extent)};
  if (first.rank) profile.world_size = first.world_size;
  profile.trace_name = fmt::format("rank{}_{}.{}.pt.trace.json.gz", rank, first.main_pid,
                                   std::max(first.extent.start, Nanos()).count());
  const StepCpuTimes step_cpu_times = load_events(parts, profile);
  // Free the cached records: the analyses need the memory, and few ranks are loaded twice.
  for (TracePart& part : parts) part.records.reset();
  std::vector<Interval> windows;
  std::vector<Interval> gpu_windows;
  for (const TracePart& part : parts) {
    const IntervalSet whole = {{part.extent.start, std::max(part.extent.end, part.extent.start + Nanos(1))}};
    std::ranges::copy(part.windows.empty() ? whole : part.windows, std::back_inserter(windows));
    std::ranges::copy(part.gpu_windows.empty() && part.has_gpu_data ? whole : part.gpu_windows,
                      std::back_inserter(gpu_windows));
  }
  for (Process& process : profile.processes) {
    process.windows = unite(windows);
    process.gpu.windows = unite(gpu_windows);
    process.gpu.devices = first.devices;
    trim_to_windows(process);
    number_forward_threads(process);
    link_backward_spans(process);
  }
  // torchprof's own traces have windows. They omit the calls that mark a graph's capture, and their run's
  // report has already said what was lost.
  if (first.windows.empty()) add_launch_notices(profile);
  add_trace_steps(step_marker, profile);
  for (Step& step : profile.loop.steps) {
    if (const auto found = step_cpu_times.find({step.tid, step.start}); found != step_cpu_times.end())
      step.cpu_time = found->second;
  }
  return profile;
}

}  // namespace

std::vector<TracePath> list_traces(const std::vector<std::string>& paths) {
  std::vector<TracePath> files;
  for (const std::string& path : paths) {
    if (fs::is_directory(path)) {
      for (const fs::path& file : traces_in(path)) files.push_back({file, false});
    } else if (fs::is_regular_file(path)) {
      files.push_back({path, true});
    } else {
      throw std::runtime_error(
          path + (fs::exists(path) ? " is not a regular file, and a trace may be read twice; save it to one"
                                   : " does not exist"));
    }
  }
  return files;
}

Source open_traces(const std::vector<TracePath>& files, const std::string& step_marker,
                   const SurveyFolder& surveys) {
  Source source{.started = Nanos::max()};
  std::vector<TracePart> parts;
  std::string skip_reason;
  size_t room = kRecordCacheBytes;
  for (const auto& [path, named] : files) {
    try {
      std::optional<FileSurvey> survey = saved_survey(surveys.path, path);
      if (!survey) {
        survey.emplace();
        survey->parts = survey_trace(path, survey->notices, room);
        if (surveys.saves) save_survey(surveys.path, path, *survey);
      }
      std::ranges::move(survey->parts, std::back_inserter(parts));
      std::ranges::move(survey->notices, std::back_inserter(source.notices));
    } catch (const NotATrace& cause) {
      if (named) throw;
      skip_reason = cause.what();
      source.notices.push_back(valid_utf8(skip_reason) + ". It was left out.");
    }
  }
  if (parts.empty()) throw std::runtime_error(skip_reason);
  source.name = name_of_traces(files);
  drop_merged_copies(parts, source.notices);
  Ranks ranks = group_by_rank(std::move(parts), source.notices);
  notice_mixed_jobs(ranks, source.notices);
  for (auto& [rank, own] : ranks) {
    source.started = std::min(source.started, own.front().extent.start);
    RankInputs inputs{hash_text(step_marker)};
    for (const TracePart& part : own) inputs.state += hash_trace_file(part.path);
    source.ranks.push_back({rank, inputs, [rank = rank, own = std::move(own), step_marker]() mutable {
                              return load_rank(rank, own, step_marker);
                            }});
  }
  return source;
}

}  // namespace torchprof

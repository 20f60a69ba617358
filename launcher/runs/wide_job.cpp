#include "launcher/runs/wide_job.h"

#include <fmt/format.h>
#include <sys/file.h>
#include <sys/resource.h>

#include <thread>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/run.h"
#include "collector/recording/recording_files.h"
#include "launcher/cli/messages.h"
#include "launcher/runs/collect_spool.h"
#include "report/io/readable.h"
#include "report/read/recording/load_run.h"
#include "report/render/render.h"

namespace torchprof {
namespace {

// How long the host of rank 0 waits for the other hosts' digests, before it makes the missing ones itself.
constexpr std::chrono::seconds kWaitForOtherHosts(30);

// A host leaves an empty file named "STATE.RANKS.HOST" once its digests are written.
constexpr std::string_view kEndedMark = "ended.";
constexpr std::string_view kRunningMark = "running.";

int64_t count_reduced_ranks(const std::filesystem::path& run, bool running_too) {
  int64_t ranks = 0;
  for (const std::string& name : names_in_folder(digest_folder(run))) {
    if (name.starts_with(kEndedMark) || (running_too && name.starts_with(kRunningMark)))
      ranks += parse_number<int>(split(name, '.')[1]).value_or(0);
  }
  return ranks;
}

void mark_host(const std::filesystem::path& run, size_t ranks, bool has_ended) {
  const auto path = [&](std::string_view mark) {
    return digest_folder(run) / fmt::format("{}{}.{}", mark, ranks, host_name());
  };
  write_small_file(path(has_ended ? kEndedMark : kRunningMark), "");
  unlink(path(has_ended ? kRunningMark : kEndedMark).c_str());
}

// Every host that records leaves a control page or a link to its spool.
bool is_shared(const std::filesystem::path& run) {
  return std::ranges::any_of(names_in_folder(recording_folder(run)), [](const std::string& name) {
    return (name.ends_with(".control") || name.ends_with(".spool") || is_recorded_file(name)) &&
           !name.starts_with(host_name() + ".") && !name.starts_with(host_name() + "_");
  });
}

}  // namespace

std::optional<RenderRequest> do_this_hosts_part(const std::filesystem::path& run,
                                                const RenderRequest& request) {
  using Trigger = RenderRequest::Trigger;
  if (request.trigger == Trigger::kUserRequest) return request;
  const RunFolder here = list_run(run, Listing::kThisHost);
  int world_size = 0;
  for (const RecordingInfo& info : here.recordings) world_size = std::max(world_size, info.header.world_size);
  if (std::cmp_less_equal(world_size, kMaxRanksInMergedTrace) || !is_shared(run)) return request;
  const bool background = request.trigger == Trigger::kBackground;
  if (background) setpriority(PRIO_PROCESS, 0, 19);
  std::filesystem::create_directories(digest_folder(run));
  const OpenFile lock(digest_folder(run) / (".lock." + host_name()), O_RDWR | O_CREAT);
  if (flock(lock.descriptor(), LOCK_EX | (background ? LOCK_NB : 0)) != 0 && errno == EWOULDBLOCK)
    return std::nullopt;
  // A process that is not its host's last must still save its recording from the spool.
  try_to_collect_spool(run, background);
  if (!needs_report(list_run(run, Listing::kThisHost), request)) return std::nullopt;

  const Source source = open_run(list_run(run, Listing::kThisHostsCopies));
  const Settings settings = with_environment(source.settings);
  reduce_ranks(source, settings, run, {.uses_all_cores = !background});
  mark_host(run, source.ranks.size(), !background);
  flock(lock.descriptor(), LOCK_UN);
  const auto all_are_reduced = [&] { return count_reduced_ranks(run, background) >= world_size; };
  if (source.ranks.front().rank == 0) {
    const Nanos deadline = system_time(CLOCK_MONOTONIC) + kWaitForOtherHosts;
    while (!all_are_reduced() && system_time(CLOCK_MONOTONIC) < deadline)
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    return request;
  }
  if (background) return std::nullopt;
  // Several hosts may find that they are the last. Only one of them then finds the report out of date.
  if (all_are_reduced()) return RenderRequest{Trigger::kProcessExiting, request.exiting_pid};
  if (!settings.quiet) {
    complain(fmt::format("this host has reduced its {}. The last host to finish writes {}",
                         counted(std::ssize(source.ranks), "rank"), (run / "report.html").string()));
  }
  return std::nullopt;
}

}  // namespace torchprof

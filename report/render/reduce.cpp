#include "report/render/reduce.h"

#include <fmt/format.h>
#include <sched.h>
#include <sys/resource.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "report/io/async.h"
#include "report/pipeline/pipeline.h"
#include "report/render/trace_files.h"

namespace torchprof {
namespace {

// The lesser of what the host has available and what this process's cgroup allows.
uint64_t available_memory() {
  const auto number_in = [](const char* path, std::string_view key) {
    const std::string text = read_small_file(path);
    const size_t at = text.find(key);
    const std::string_view rest =
        trim(std::string_view(text).substr(at == std::string::npos ? 0 : at + key.size()));
    return parse_number<uint64_t>(rest.substr(0, rest.find_first_of(" \n")));
  };
  const uint64_t of_host = number_in("/proc/meminfo", "MemAvailable:").value_or(0) * 1024;
  const uint64_t limit = number_in("/sys/fs/cgroup/memory.max", "").value_or(UINT64_MAX);
  return std::min(of_host,
                  limit - std::min(limit, number_in("/sys/fs/cgroup/memory.current", "").value_or(0)));
}

// Call after one rank has been reduced, so that the process's peak shows how much memory a rank takes.
size_t count_workers() {
  cpu_set_t cores;
  rusage usage{};
  if (sched_getaffinity(0, sizeof cores, &cores) != 0 || getrusage(RUSAGE_SELF, &usage) != 0) return 1;
  const uint64_t fitting =
      available_memory() / 2 / (static_cast<uint64_t>(std::max(usage.ru_maxrss, 1L)) * 1024);
  return std::clamp<size_t>(fitting, 1, CPU_COUNT(&cores));
}

RankInputs inputs_with_settings(const RankLoader& rank, const Settings& settings) {
  const std::string peaks = fmt::format("{} {}", settings.peak_tflops, settings.peak_gb_s);
  return {hash_text(peaks, rank.inputs.state), rank.inputs.files};
}

void reduce_rank(const Source& source, size_t position, const Settings& settings,
                 const std::filesystem::path& folder) {
  const Profile profile = load_with_folded_names(source, position);
  const Attribution attribution = attribute(profile);
  TraceFiles traces(source, folder);
  Progress silent(false);
  traces.add_rank_trace(profile, attribution, silent);
  Summary alone = start_summary(source, settings);
  alone.notices.clear();
  add_rank(profile, attribution, Purpose::kDigest, alone);
  Digest digest{inputs_with_settings(source.ranks[position], settings),
                std::move(alone.ranks.front()),
                alone.notices,
                alone.lost_events,
                profile.trace_name,
                traces.failure()};
  write_digest(folder, digest);
}

}  // namespace

std::vector<Digest> reduce_ranks(const Source& source, const Settings& settings,
                                 const std::filesystem::path& folder, const ReduceOptions& options) {
  std::vector<Digest> digests(source.ranks.size());
  std::vector<size_t> missing;
  for (size_t position = 0; position < digests.size(); ++position) {
    const RankInputs wanted = inputs_with_settings(source.ranks[position], settings);
    std::optional<Digest> digest = read_digest(folder, source.ranks[position].rank);
    const bool is_current = digest && digest->inputs.state == wanted.state &&
                            std::ranges::includes(digest->inputs.files, wanted.files) &&
                            std::filesystem::exists(folder / "traces" / digest->trace_name);
    if (is_current || (digest && options.takes_old_digests)) {
      digests[position] = std::move(*digest);
    } else {
      missing.push_back(position);
    }
  }
  if (missing.empty()) return digests;
  Progress progress(!settings.quiet);
  std::atomic<size_t> next = 0;
  const auto reduce_next = [&] {
    const size_t turn = next++;
    if (turn >= missing.size()) return false;
    const size_t position = missing[turn];
    reduce_rank(source, position, settings, folder);
    std::optional<Digest> digest = read_digest(folder, source.ranks[position].rank);
    if (!digest)
      throw std::runtime_error("another build of torchprof is writing to " + digest_folder(folder).string());
    digests[position] = std::move(*digest);
    return true;
  };
  reduce_next();
  std::vector<std::future<void>> workers;
  for (size_t count = options.uses_all_cores ? std::min(count_workers(), missing.size()) : 1; count > 1;
       --count) {
    workers.push_back(run_async([&] {
      while (reduce_next()) continue;
    }));
  }
  while (reduce_next())
    progress.begin(
        fmt::format("reading rank {} of {}", std::min(next.load(), missing.size()), missing.size()));
  for (std::future<void>& worker : workers) worker.get();
  return digests;
}

}  // namespace torchprof

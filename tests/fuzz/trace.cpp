// Fuzzes the trace importer, and checks that parsing a file in pieces gives the same result as one pass.
#include "collector/reader/open_file.h"
#include "launcher/cli/scratch_folder.h"
#include "report/read/trace/load_traces.h"
#include "report/read/trace/trace_stream.h"
#include "tests/fuzz/profile_rules.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

// Returns nullopt if the file is rejected.
std::optional<std::tuple<PackedRecords, TextFaults, bool>> read(const fs::path& path, size_t piece_bytes) {
  PackedRecords all;
  try {
    const TraceFaults faults = stream_trace(
        path, [&](const PackedRecords& more) { all += more; }, piece_bytes);
    return std::tuple(all, TextFaults(faults), faults.cut_short);
  } catch (const std::runtime_error&) {
    return std::nullopt;
  }
}

// The analyses and writers do arithmetic on these values without checking for overflow.
void check_imported(const Profile& profile) {
  check(profile);
  require(profile.rank >= 0 && profile.rank < INT32_MAX, "a rank is not negative, and can be incremented");
  require(profile.life.end < profile.life.start + std::chrono::years(6), "a file lasts a few years at most");
  for (const Process& process : profile.processes) {
    for (const DeviceEvent& event : process.gpu.events)
      require(event.correlation < INT64_MAX / 2, "correlation ids leave room above them");
  }
}

void load_all(std::string_view input) {
  static const ScratchFolder folder("torchprof-fuzz");
  const fs::path path = folder.path() / "trace.json";
  OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC).append(input);
  // Gzip input is skipped, because how much zlib recovers from damaged data depends on the read size.
  if (!input.starts_with("\x1f\x8b"))
    require(read(path, 0) == read(path, 200 + input.size() % 300), "parsing in pieces changes nothing");
  try {
    const Source source = open_traces({{path, true}});
    for (const RankLoader& rank : source.ranks) check_imported(rank.load());
  } catch (const std::runtime_error& error) {
    require(std::string_view(error.what()).find(path.string()) != std::string_view::npos,
            "an error message names the file");
  }
}

}  // namespace
}  // namespace torchprof

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  torchprof::load_all({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Fuzzes the whole path from a recording to its report. An input is a recording without its unused space, as
// scripts/pack_recording.py writes it: the first 1024 bytes, then the used part of each chunk. A sample file
// may follow, packed in the same way.
#include <cstring>

#include "collector/config/run.h"
#include "collector/reader/open_file.h"
#include "launcher/cli/scratch_folder.h"
#include "report/read/recording/load_run.h"
#include "report/render/render.h"
#include "report/symbolize/copied_files.h"
#include "tests/fuzz/profile_rules.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

void unpack(std::string_view input, const fs::path& path) {
  constexpr size_t kHeaderBytes = 1024;
  static_assert(sizeof(FileHeader) <= kHeaderBytes);
  const OpenFile file(path, O_WRONLY | O_CREAT | O_TRUNC);
  for (size_t index = 0, bytes = kHeaderBytes; !input.empty(); ++index) {
    lseek(file.descriptor(), static_cast<off_t>(index * kChunkBytes), SEEK_SET);
    file.append(input.substr(0, bytes));
    input.remove_prefix(std::min(bytes, input.size()));
    ChunkHeader next{};
    std::memcpy(&next, input.data(), std::min(sizeof next, input.size()));
    bytes = sizeof next + std::min<size_t>(next.used, kChunkPayload);
  }
}

void report(std::string_view input) {
  static const ScratchFolder run("torchprof-fuzz");
  fs::create_directories(recording_folder(run.path()));
  // When this folder exists, files that the recording names are looked up only inside it.
  fs::create_directories(copies_folder(run.path()));
  const size_t samples = input.find({reinterpret_cast<const char*>(&kMagic), sizeof kMagic}, 1);
  const fs::path sample_file = recording_folder(run.path()) + "/host_1.1.tpsam";
  unpack(input.substr(0, samples), recording_folder(run.path()) + "/host_1.1.tprec");
  fs::remove(sample_file);
  if (samples != std::string_view::npos) unpack(input.substr(samples), sample_file);
  try {
    Source source = open_run(list_run(run.path()));
    for (auto& [rank, inputs, load] : source.ranks) {
      load = [unchecked = load] {
        Profile profile = unchecked();
        check(profile);
        return profile;
      };
    }
    Settings settings = default_settings();
    settings.quiet = true;
    render(source, settings, run.path());
  } catch (const std::runtime_error& error) {
    require(std::string_view(error.what()).find(run.path().string()) != std::string_view::npos,
            "an error message names the file");
  }
}

}  // namespace
}  // namespace torchprof

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  torchprof::report({reinterpret_cast<const char*>(data), size});
  return 0;
}

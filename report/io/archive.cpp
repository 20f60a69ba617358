#include "report/io/archive.h"

#include "collector/base/host.h"
#include "collector/base/text.h"

namespace torchprof {

uint64_t checksum_of_archive(std::string_view contents) {
  constexpr size_t kMaxProgramBytes = 64 << 20;
  static const uint64_t kProgram = hash_text(read_small_file("/proc/self/exe", kMaxProgramBytes));
  return hash_text(contents, kProgram);
}

}  // namespace torchprof

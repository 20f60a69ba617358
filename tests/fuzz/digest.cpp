// Fuzzes the decoding of a digest. An input is a digest's archive
// without its checksum, which would otherwise refuse every mutation.
#include "report/render/digest.h"

#include "report/io/archive.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string_view contents(reinterpret_cast<const char*>(data), size);
  const uint64_t checksum = torchprof::checksum_of_archive(contents);
  torchprof::decode_digest(
      std::string(reinterpret_cast<const char*>(&checksum), sizeof checksum).append(contents));
  return 0;
}

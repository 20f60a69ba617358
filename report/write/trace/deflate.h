// Compresses one part of a gzip stream. A part ends on a byte boundary and has no final block, so parts can
// be compressed in parallel and concatenated.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace torchprof {

struct DeflatedPart {
  std::string bytes;
  uint32_t checksum = 0;  // the CRC-32 of the uncompressed text
  size_t length = 0;      // the size of the uncompressed text
};

// Accepts up to 2 GB of arbitrary bytes. Uses ISA-L if the build found it, and otherwise the slower zlib.
DeflatedPart deflate_part(std::string_view text);
DeflatedPart deflate_part_with_zlib(std::string_view text);

}  // namespace torchprof

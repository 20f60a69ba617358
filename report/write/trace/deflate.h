// Compresses one part of a gzip member. A part ends on a byte and has no final block, so parts can be made on
// several cores and joined.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace torchprof {

struct DeflatedPart {
  std::string bytes;
  uint32_t checksum = 0;  // gzip's, of the text
  size_t length = 0;      // of the text
};

// Takes any bytes, up to 2 GB. Uses ISA-L if the build found it, and else the slower function below.
DeflatedPart deflate_part(std::string_view text);
DeflatedPart deflate_part_with_zlib(std::string_view text);

}  // namespace torchprof

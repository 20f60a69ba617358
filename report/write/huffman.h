// The prefix codes of a deflate block (RFC 1951, section 3.2.2).
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace torchprof {

struct Code {
  uint16_t bits = 0;   // the first to be sent is the lowest
  uint8_t length = 0;  // at most 15; 0 for a symbol with no code
};

// One for each symbol, given how often each comes. The code is complete, since some readers refuse any other,
// so there must be at least two symbols.
std::vector<Code> huffman_codes(std::span<const uint32_t> counts);

}  // namespace torchprof

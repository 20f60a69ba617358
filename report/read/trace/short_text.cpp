#include "report/read/trace/short_text.h"

#include <array>
#include <cstdint>

namespace torchprof {

bool is_ascii(std::string_view text) {
  uint64_t bits = 0;
  for (std::array<uint64_t, 4> words{}; text.size() >= sizeof words; text.remove_prefix(sizeof words)) {
    std::memcpy(words.data(), text.data(), sizeof words);
    bits |= (words[0] | words[1]) | (words[2] | words[3]);
  }
  for (const char c : text) bits |= static_cast<uint8_t>(c);
  return (bits & 0x8080808080808080) == 0;
}

}  // namespace torchprof

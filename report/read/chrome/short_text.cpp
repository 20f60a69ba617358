#include "report/read/chrome/short_text.h"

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

std::string truncated(std::string_view text, size_t most) {
  if (text.size() <= most) return std::string(text);
  size_t size = most;
  while (size > most - 3 && (text[size] & 0xc0) == 0x80) --size;
  return std::string(text.substr(0, size)) + "… (truncated)";
}

}  // namespace torchprof

#include "shim/python/line_table.h"

#include <cstdint>

namespace torchprof {
namespace {

struct Entry {
  size_t bytes = 0;           // of code that the entry covers
  std::optional<int> change;  // to the line number; unset for code without a line
};

// In Python 3.10, an entry is a length and a signed change.
Entry take_pair(std::string_view& table) {
  constexpr int kNoLine = -128;
  const auto bytes = static_cast<uint8_t>(table.front());
  const int change = table.size() > 1 ? static_cast<int8_t>(table[1]) : kNoLine;
  table.remove_prefix(table.size() > 1 ? 2 : 1);
  return {bytes, change == kNoLine ? std::nullopt : std::optional(change)};
}

// Six bits in each byte, lowest first. The seventh bit says that more follow, and the lowest bit is the sign.
int signed_varint(std::string_view bytes) {
  uint32_t value = 0;
  for (size_t i = 0; i < bytes.size() && i < 4; ++i) {
    value |= (static_cast<uint32_t>(bytes[i]) & 63) << 6 * i;
    if ((bytes[i] & 64) == 0) break;
  }
  return ((value & 1) != 0 ? -1 : 1) * static_cast<int>(value >> 1);
}

// Since Python 3.11, only an entry's first byte has its top bit set. That byte holds a form and a length.
Entry take_location(std::string_view& table) {
  constexpr int kSameLine = 10;  // the next two forms go one and two lines on
  constexpr int kFirstWithVarint = 13;
  constexpr int kNoLine = 15;
  const auto first = static_cast<uint8_t>(table.front());
  const int form = first >> 3 & 15;
  table.remove_prefix(1);
  Entry entry{((first & 7U) + size_t{1}) * 2};
  if (form != kNoLine)
    entry.change = form >= kFirstWithVarint ? signed_varint(table) : form > kSameLine ? form - kSameLine : 0;
  while (!table.empty() && (table.front() & 128) == 0) table.remove_prefix(1);
  return entry;
}

}  // namespace

std::optional<int> line_at(std::string_view table, int minor_version, int first_line, size_t offset) {
  int64_t line = first_line;
  bool has_line = false;
  for (size_t end = 0; !table.empty();) {
    const Entry entry = minor_version == 10 ? take_pair(table) : take_location(table);
    line += entry.change.value_or(0);
    has_line |= entry.change.has_value();
    end += entry.bytes;
    if (offset >= end) continue;
    if (line < 0 || line > INT32_MAX) break;
    return has_line ? static_cast<int>(line > 0 ? line : first_line) : 0;
  }
  return std::nullopt;
}

}  // namespace torchprof

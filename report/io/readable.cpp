#include "report/io/readable.h"

#include <fmt/format.h>

#include <cmath>

#include "collector/base/text.h"

namespace torchprof {

std::string readable_time(Nanos time) {
  const auto nanos = static_cast<double>(time.count());
  // The units and the rounding are those of the page.
  const auto [unit, size] = nanos >= 999.5 * 6e10 ? std::pair("h", 3.6e12)
                            : nanos >= 999.5e9    ? std::pair("min", 6e10)
                            : nanos >= 999.5e6    ? std::pair("s", 1e9)
                            : nanos >= 999.5e3    ? std::pair("ms", 1e6)
                                                  : std::pair("us", 1e3);
  const double value = nanos / size;
  return fmt::format("{:.{}f} {}", value, value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2, unit);
}

std::string readable_bytes(double bytes) {
  constexpr auto kUnits = std::to_array<std::string_view>({"B", "kB", "MB", "GB", "TB"});
  size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < kUnits.size(); ++unit) bytes /= 1000;
  return fmt::format("{:.{}f} {}", bytes,
                     unit == 0 || bytes >= 99.95 ? 0
                     : bytes >= 9.995            ? 1
                                                 : 2,
                     kUnits[unit]);
}

std::string readable_share(Nanos part, Nanos whole) {
  return fmt::format("{:.0f}%", std::round(100 * std::min(share_of(part, whole), 1.0)));
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string readable_name(std::string_view name, size_t width) {
  std::string text = printable(name);
  if (text.size() <= width) return text;
  while ((static_cast<uint8_t>(text[width]) & 0xc0) == 0x80) --width;
  return text.substr(0, width) + "...";
}

}  // namespace torchprof

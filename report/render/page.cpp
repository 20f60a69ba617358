#include "report/render/page.h"

#include <array>
#include <cstring>
#include <map>
#include <span>

#include "report/io/atomic_file.h"
#include "report/io/html.h"
#include "report/render/summary_json.h"
#include "report/render/timeline_json.h"

// Null-terminated strings, embedded by cmake/embed.cmake.
extern "C" const char torchprof_page_html[], torchprof_page_css[], torchprof_page_script[];

namespace torchprof {
namespace {

using namespace std::string_view_literals;

// Each rank's timeline gets its own element, so that the page parses only the timeline that it shows.
std::string timeline_elements(const Summary& summary) {
  std::string elements;
  for (const RankSummary& rank : summary.ranks) {
    if (!rank.timeline) continue;
    elements += R"(<script id="timeline-json-)" + std::to_string(rank.rank) +
                R"(" type="application/json">)" + script_data(timeline_json(*rank.timeline)) + "</script>\n";
  }
  return elements;
}

void encode_base64(std::span<const uint8_t> bytes, std::string& text) {
  static constexpr auto kDigitPairs = [] {
    constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::array<std::array<char, 2>, 4096> pairs{};
    for (size_t i = 0; i < pairs.size(); ++i) pairs[i] = {kDigits[i / 64], kDigits[i % 64]};
    return pairs;
  }();
  text.resize((bytes.size() + 2) / 3 * 4);
  char* next = text.data();
  const auto add_group = [&](const uint8_t* three) {
    const uint32_t group = three[0] << 16 | three[1] << 8 | three[2];
    std::memcpy(next, &kDigitPairs[group >> 12], 2);
    std::memcpy(next + 2, &kDigitPairs[group & 4095], 2);
    next += 4;
  };
  for (; bytes.size() >= 3; bytes = bytes.subspan(3)) add_group(bytes.data());
  if (bytes.empty()) return;
  std::array<uint8_t, 3> last{};
  std::ranges::copy(bytes, last.begin());
  add_group(last.data());
  std::fill(next - (3 - bytes.size()), next, '=');
}

// Splits the base64 text into 1 MB elements, which Chromium parses faster than one long text or a script.
void append_base64(const AtomicFile& page, const std::filesystem::path& path) {
  const OpenFile file(path, O_RDONLY);
  std::vector<uint8_t> block(3 << 18);
  std::string text;
  size_t offset = 0;
  while (const size_t got = file.read_at(offset, block.data(), block.size())) {
    offset += got;
    encode_base64(std::span(block).first(got), text);
    for (const std::string_view piece : {"<span>"sv, std::string_view(text), "</span>"sv}) page.append(piece);
  }
}

}  // namespace

void write_page(const std::filesystem::path& folder, const Summary& summary) {
  const std::map<std::string_view, std::string> parts = {
      {"title", html_text(summary.title)}, {"style", torchprof_page_css},
      {"script", torchprof_page_script},   {"summary", script_data(summary_json(summary))},
      {"places", places_json(summary)},    {"timelines", timeline_elements(summary)},
  };
  const AtomicFile page(folder / "report.html");
  std::string_view rest = torchprof_page_html;
  for (size_t open = 0; (open = rest.find("{{")) != std::string_view::npos;) {
    const size_t close = rest.find("}}", open);
    const std::string_view placeholder = rest.substr(open + 2, close - open - 2);
    page.append(rest.substr(0, open));
    if (placeholder != "trace") {
      page.append(parts.at(placeholder));
    } else if (summary.trace && summary.trace->embedded) {
      append_base64(page, folder / summary.trace->path);
    }
    rest.remove_prefix(close + 2);
  }
  page.append(rest);
  page.commit();
}

}  // namespace torchprof

#include "report/write/page.h"

#include <map>

#include "report/analyse/ranks.h"
#include "report/draft_file.h"
#include "report/write/summary_json.h"
#include "report/write/timeline_json.h"

// From cmake/embed.cmake. Each ends in a zero byte.
extern "C" const char torchprof_page_html[], torchprof_page_css[], torchprof_page_script[];

namespace torchprof {
namespace {

std::string replace_characters(std::string_view text, const std::map<char, std::string_view>& replacements) {
  std::string result;
  for (const char& c : text) {
    const auto found = replacements.find(c);
    result += found == replacements.end() ? std::string_view(&c, 1) : found->second;
  }
  return result;
}

// An element for each rank, so that the page parses only the one that it shows.
std::string timeline_elements(const Summary& summary) {
  std::string elements;
  for (const RankSummary& rank : summary.ranks) {
    if (!rank.timeline) continue;
    elements += R"(<script id="timeline-json-)" + std::to_string(rank.rank) +
                R"(" type="application/json">)" + script_data(timeline_json(*rank.timeline)) + "</script>\n";
  }
  return elements;
}

// In elements of a megabyte, which Chromium reads faster than one long text or a script.
void append_base64(const DraftFile& page, const std::filesystem::path& path) {
  constexpr std::string_view kDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  const OpenFile file(path, O_RDONLY);
  std::vector<uint8_t> block(3 << 18);
  std::string text;
  for (size_t offset = 0, got = 0; (got = file.read_at(offset, block.data(), block.size())) > 0;
       offset += got) {
    text = "<span>";
    for (size_t i = 0; i < got; i += 3) {
      const size_t bytes = std::min<size_t>(3, got - i);
      uint32_t group = 0;
      for (size_t k = 0; k < 3; ++k) group = group << 8 | (k < bytes ? block[i + k] : 0U);
      for (size_t k = 0; k < 4; ++k) text += k <= bytes ? kDigits[group >> (18 - 6 * k) & 63] : '=';
    }
    page.append(text += "</span>");
  }
}

}  // namespace

std::string html_text(std::string_view text) {
  return replace_characters(text, {{'&', "&amp;"}, {'<', "&lt;"}, {'>', "&gt;"}, {'"', "&quot;"}});
}

// Inside a script element, only '<' can end the data or start a comment.
std::string script_data(std::string_view json) { return replace_characters(json, {{'<', "\\u003c"}}); }

void write_page(const std::filesystem::path& folder, Summary summary) {
  thin_ranks(summary);
  // A chart has no use for more points than this, and a week's steps would make the page slow.
  constexpr size_t kMostSteps = 2000;
  for (RankSummary& rank : summary.ranks) {
    rank.steps = thin_steps(rank.steps, kMostSteps);
    for (DeviceFigures& device : rank.devices) {
      std::erase_if(device.steps, [&](const StepBreakdown& step) {
        return !std::ranges::binary_search(rank.steps, step.index, {}, &StepRow::index);
      });
    }
  }
  const std::map<std::string_view, std::string> parts = {
      {"title", html_text(summary.title)}, {"style", torchprof_page_css},
      {"script", torchprof_page_script},   {"summary", script_data(summary_json(summary))},
      {"places", places_json(summary)},    {"timelines", timeline_elements(summary)},
  };
  const DraftFile page(folder / "report.html");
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
  page.publish();
}

}  // namespace torchprof

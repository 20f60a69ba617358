#include "launcher/publish/pages.h"

#include <fmt/format.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "report/io/html.h"
#include "report/io/json.h"

// Embedded by cmake/embed.cmake, each with a zero byte at its end.
extern "C" const char torchprof_tab_script[], torchprof_empty_tabs[];

namespace torchprof {
namespace {

constexpr size_t kNotFound = std::string_view::npos;
constexpr std::string_view kSummaryTag = R"(<script id="summary-json" type="application/json">)";

// A tab is marked with its host, because after an elastic restart two nodes can each have had rank 0.
std::string host_id() { return hexadecimal(hash_text(host_name())); }
std::string marker_comment(std::string_view edge) {
  return fmt::format("<!-- torchprof {} {} -->", edge, host_id());
}

void remove_own_tab(std::string& page) {
  const std::string last = marker_comment("end");
  for (size_t begin = 0, end = 0; (begin = page.find(marker_comment("begin"), begin)) != kNotFound &&
                                  (end = page.find(last, begin)) != kNotFound;) {
    page.erase(begin, end + last.size() - begin);
  }
}

// The report is stored as JSON, and tab.js puts it in an iframe, so neither page's styles affect the other.
std::string tab_body(const std::string& report, const std::string& note) {
  return fmt::format(R"(<div data-torchprof="{}">{}<script type="application/json">{}</script>)"
                     "<script>{{{}}}</script></div>",
                     host_id(), note.empty() ? "" : "<p>" + html_text(valid_utf8(note)) + "</p>",
                     script_data(json_string(report)), static_cast<const char*>(torchprof_tab_script));
}

}  // namespace

void link_trace(std::string& report, const std::string& place) {
  report.insert(report.find(kSummaryTag), R"(<script id="trace-place-json" type="application/json">)" +
                                              script_data(json_string(valid_utf8(place))) + "</script>\n");
}

std::optional<std::string> with_tab(std::string page, const std::string& title, const std::string& report,
                                    const std::string& note) {
  remove_own_tab(page);
  // Tab names are escaped, but tab bodies are the user's own HTML, so the end of the bodies is searched for
  // backwards from the end of the page.
  const size_t names_end = page.find("</ul>", page.find(R"(<ul id="flyte-frame-tabs")"));
  const size_t bodies = page.find(R"(<div id="flyte-frame-container")", names_end);
  const size_t body_end = page.rfind("</body>");
  const size_t bodies_end = page.rfind("</div>", body_end);
  if (bodies == kNotFound || body_end == kNotFound || bodies_end == kNotFound || bodies_end < bodies)
    return std::nullopt;
  page.insert(bodies_end, marker_comment("begin") + tab_body(report, note) + marker_comment("end"));
  page.insert(names_end,
              fmt::format(R"html({}<li onclick="handleLinkClick(this)" data-torchprof="{}">{}</li>{})html",
                          marker_comment("begin"), host_id(), html_text(title), marker_comment("end")));
  return page;
}

std::string empty_tabs() { return torchprof_empty_tabs; }

bool is_sdk_page(std::string_view page) {
  const std::string_view own = torchprof_empty_tabs;
  return !page.starts_with(own.substr(0, own.find("</title>")));
}

bool is_report_page(std::string_view page) {
  return page.find(kSummaryTag) != kNotFound && page.find(R"(<div id="trace-base64" hidden>)") != kNotFound;
}

}  // namespace torchprof

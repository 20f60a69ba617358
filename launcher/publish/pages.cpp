#include "launcher/publish/pages.h"

#include <fmt/format.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "report/io/html.h"
#include "report/io/json.h"

// From cmake/embed.cmake. Each ends in a zero byte.
extern "C" const char torchprof_tab_script[], torchprof_empty_tabs[];

namespace torchprof {
namespace {

constexpr size_t kNowhere = std::string_view::npos;
constexpr std::string_view kSummary = R"(<script id="summary-json" type="application/json">)";

// Marked by host: after an elastic restart, two nodes can each have had rank 0.
std::string owner() { return hexadecimal(hash_text(host_name())); }
std::string mark(std::string_view edge) { return fmt::format("<!-- torchprof {} {} -->", edge, owner()); }

void remove_own_parts(std::string& page) {
  const std::string last = mark("end");
  for (size_t begin = 0, end = 0;
       (begin = page.find(mark("begin"), begin)) != kNowhere && (end = page.find(last, begin)) != kNowhere;) {
    page.erase(begin, end + last.size() - begin);
  }
}

// The report is data until its tab is shown, and then gets a frame, so neither page's styles reach the other.
std::string tab_body(const std::string& report, const std::string& note) {
  return fmt::format(R"(<div data-torchprof="{}">{}<script type="application/json">{}</script>)"
                     "<script>{{{}}}</script></div>",
                     owner(), note.empty() ? "" : "<p>" + html_text(valid_utf8(note)) + "</p>",
                     script_data(json_string(report)), static_cast<const char*>(torchprof_tab_script));
}

}  // namespace

void link_trace(std::string& report, const std::string& place) {
  report.insert(report.find(kSummary), R"(<script id="trace-place-json" type="application/json">)" +
                                           script_data(json_string(valid_utf8(place))) + "</script>\n");
}

std::optional<std::string> with_tab(std::string page, const std::string& title, const std::string& report,
                                    const std::string& note) {
  remove_own_parts(page);
  // The names are escaped, but the bodies are the user's HTML, so their end is sought from the page's.
  const size_t names_end = page.find("</ul>", page.find(R"(<ul id="flyte-frame-tabs")"));
  const size_t bodies = page.find(R"(<div id="flyte-frame-container")", names_end);
  const size_t body_end = page.rfind("</body>");
  const size_t bodies_end = page.rfind("</div>", body_end);
  if (bodies == kNowhere || body_end == kNowhere || bodies_end == kNowhere || bodies_end < bodies)
    return std::nullopt;
  page.insert(bodies_end, mark("begin") + tab_body(report, note) + mark("end"));
  page.insert(names_end,
              fmt::format(R"html({}<li onclick="handleLinkClick(this)" data-torchprof="{}">{}</li>{})html",
                          mark("begin"), owner(), html_text(title), mark("end")));
  return page;
}

std::string empty_tabs() { return torchprof_empty_tabs; }

bool is_sdks_page(std::string_view page) {
  const std::string_view own = torchprof_empty_tabs;
  return !page.starts_with(own.substr(0, own.find("</title>")));
}

bool is_report_page(std::string_view page) {
  return page.find(kSummary) != kNowhere && page.find(R"(<div id="trace-base64" hidden>)") != kNowhere;
}

}  // namespace torchprof

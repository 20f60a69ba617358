#include "launcher/publish/pages.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <rapidjson/reader.h>

#include <map>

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

// The texts and booleans of a summary that are outside its tables, by paths such as /trace/file.
struct Facts : rapidjson::BaseReaderHandler<rapidjson::UTF8<>, Facts> {
  bool StartObject() { return keys.emplace_back(), true; }
  bool EndObject(rapidjson::SizeType /*members*/) { return keys.pop_back(), true; }
  bool StartArray() { return ++arrays > 0; }
  bool EndArray(rapidjson::SizeType /*elements*/) { return arrays-- > 0; }
  bool Key(const char* text, rapidjson::SizeType /*size*/, bool /*copy*/) { return keys.back() = text, true; }
  bool Bool(bool value) { return String(value ? "true" : "false", 0, false); }
  bool String(const char* text, rapidjson::SizeType /*size*/, bool /*copy*/) {
    if (arrays == 0) values[fmt::format("/{}", fmt::join(keys, "/"))] = text;
    return true;
  }

  std::vector<std::string> keys;
  int arrays = 0;
  std::map<std::string, std::string> values;
};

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
std::string tab_body(const ReportPage& report, const std::string& note) {
  return fmt::format(R"(<div data-torchprof="{}">{}<script type="application/json">{}</script>)"
                     "<script>{{{}}}</script></div>",
                     owner(), note.empty() ? "" : "<p>" + html_text(valid_utf8(note)) + "</p>",
                     script_data(json_string(report.html())), static_cast<const char*>(torchprof_tab_script));
}

}  // namespace

ReportPage::ReportPage(std::string html) : html_(std::move(html)) {
  const size_t start = html_.find(kSummary);
  rapidjson::StringStream summary(start == kNowhere ? "" : &html_[start + kSummary.size()]);
  Facts facts;
  if (rapidjson::Reader().Parse<rapidjson::kParseStopWhenDoneFlag>(summary, facts).IsError())
    throw std::runtime_error("report.html is damaged");
  title_ = facts.values["/title"];
  run_ = facts.values["/run"];
  if (facts.values["/trace/embedded"] == "false") linked_trace_ = facts.values["/trace/file"];
}

void ReportPage::link_trace(const std::string& place) {
  html_.insert(html_.find(kSummary), R"(<script id="trace-place-json" type="application/json">)" +
                                         script_data(json_string(valid_utf8(place))) + "</script>\n");
}

std::optional<std::string> with_tab(std::string page, const ReportPage& report, const std::string& note) {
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
                          mark("begin"), owner(), html_text(report.title()), mark("end")));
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

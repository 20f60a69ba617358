// Puts our page into Flyte's as a tab. Flyte 2 and flytekit share a template: a list of names and a
// container of bodies, paired by position. Every byte of the page that is not our tab stays as it was.
#pragma once

#include <optional>
#include <string>

namespace torchprof {

// A rendered report.html. It is described by its own summary, since the files beside it may be newer.
class ReportPage {
 public:
  explicit ReportPage(std::string html);

  [[nodiscard]] const std::string& html() const { return html_; }
  [[nodiscard]] const std::string& title() const { return title_; }
  [[nodiscard]] const std::string& run() const { return run_; }
  // The path from the report's folder of a trace that is not inside the page.
  [[nodiscard]] const std::optional<std::string>& linked_trace() const { return linked_trace_; }
  // Says where that trace has gone; empty if it could not be uploaded.
  void link_trace(const std::string& place);

 private:
  std::string html_;
  std::string title_;
  std::string run_;
  std::optional<std::string> linked_trace_;
};

// Adds this host's tab, or replaces it. Nothing if the page is not one of tabs.
std::optional<std::string> with_tab(std::string page, const ReportPage& report, const std::string& note);
// For a task that has written no page.
std::string empty_tabs();
// Of a page of tabs: false if it began as empty_tabs().
bool is_sdks_page(std::string_view page);
bool is_report_page(std::string_view page);

}  // namespace torchprof

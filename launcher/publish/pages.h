// Puts our page into Flyte's as a tab. Flyte 2 and flytekit share a template: a list of names and a
// container of bodies, paired by position. Every byte of the page that is not our tab stays as it was.
#pragma once

#include <optional>
#include <string>

namespace torchprof {

// Tells a report.html where its trace was uploaded to. `place` is empty if the upload failed.
void link_trace(std::string& report, const std::string& place);

// Adds this host's tab, or replaces it. Nothing if the page is not one of tabs.
std::optional<std::string> with_tab(std::string page, const std::string& title, const std::string& report,
                                    const std::string& note);
// For a task that has written no page.
std::string empty_tabs();
// Of a page of tabs: false if it began as empty_tabs().
bool is_sdks_page(std::string_view page);
bool is_report_page(std::string_view page);

}  // namespace torchprof

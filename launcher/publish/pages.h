// Inserts the report into a Flyte task's page as a tab. Flyte 2 and flytekit share a template: a list of tab
// names and a container of tab bodies, paired by position. Every byte outside our tab is preserved.
#pragma once

#include <optional>
#include <string>

namespace torchprof {

// Tells a report.html where its trace was uploaded to. `place` is empty if the upload failed.
void link_trace(std::string& report, const std::string& place);

// Returns `page` with this host's tab added or replaced, or nothing if `page` does not follow the template.
std::optional<std::string> with_tab(std::string page, const std::string& title, const std::string& report,
                                    const std::string& note);
// Returns a page with no tabs, for a task that has written no page of its own.
std::string empty_tabs();
// Whether a page of tabs was written by Flyte's SDK, rather than started from empty_tabs().
bool is_sdk_page(std::string_view page);
// Whether `page` is a report.html.
bool is_report_page(std::string_view page);

}  // namespace torchprof

// Text from the job, made safe to stand in a page.
#pragma once

#include <string>
#include <string_view>

namespace torchprof {

// For an element's text, or an attribute in double quotes.
std::string html_text(std::string_view text);
// JSON that can stand inside a script element.
std::string script_data(std::string_view json);

}  // namespace torchprof

// Escapes untrusted text, such as names from the job, for use in HTML.
#pragma once

#include <string>
#include <string_view>

namespace torchprof {

// Escapes an element's text, or an attribute value in double quotes.
std::string html_text(std::string_view text);
// Escapes JSON for use inside a script element.
std::string script_data(std::string_view json);

}  // namespace torchprof

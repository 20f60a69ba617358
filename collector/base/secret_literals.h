// Finds the string literals in Python or C++ code that the code itself names as secrets.
#pragma once

#include <string_view>
#include <vector>

namespace torchprof {

// Returns the literals' contents, as parts of `code`. It may be a whole file, or a fragment.
std::vector<std::string_view> find_secret_literals(std::string_view code);

}  // namespace torchprof

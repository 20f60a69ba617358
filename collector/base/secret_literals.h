// Finds the string literals that Python or C++ code assigns to secret-looking names, such as `password`.
#pragma once

#include <string_view>
#include <vector>

namespace torchprof {

// `code` may be a whole file or a fragment. Returns the literals' contents as views into `code`.
std::vector<std::string_view> find_secret_literals(std::string_view code);

}  // namespace torchprof

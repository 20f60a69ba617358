// The library's only voice.
#pragma once

#include <string_view>

namespace torchprof {

// False if the program has closed descriptor 2 or put something else there, perhaps its own data.
bool standard_error_is_intact();
// Writes one line, if it is. Never raises a signal.
void say(std::string_view line);

}  // namespace torchprof

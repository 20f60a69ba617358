// Prints the library's messages. All of its output to the job's standard error goes through here.
#pragma once

#include <string_view>

namespace torchprof {

// Returns false if the program has closed descriptor 2 or redirected it, perhaps to one of its own files.
bool standard_error_is_intact();
// Prints one line, if standard error is intact. Never raises a signal, such as SIGPIPE.
void print_message(std::string_view line);

}  // namespace torchprof

// Reads and changes this process's environment directly through `environ`. The profiled program may define
// its own getenv and setenv (bash does), and those do not work before its main() has run.
#pragma once

#include <string_view>

namespace torchprof {

std::string_view variable(std::string_view name);  // empty if the variable is unset
// An empty value removes the variable. Not thread-safe: for start-up only.
void set_variable(std::string_view name, std::string_view value);

// The program may change its environment at any time, so a thread of ours reads a copy, which is never freed.
char** copy_environment();
void use_environment_on_this_thread(char** copy);

}  // namespace torchprof

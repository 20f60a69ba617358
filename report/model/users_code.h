// Distinguishes the user's Python files from PyTorch, the standard library and generated code. Other
// installed packages count as user code, because the table of lines has a row for each line inside a model.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace torchprof {

// `file` is Python's path, or torch.profiler's form without the sys.path prefix. `library_folders` are the
// known locations of PyTorch and the standard library; packages installed below them are not library code.
bool is_users_file(std::string_view file, std::span<const std::string> library_folders);

constexpr std::string_view kStandardLibrary = "python";
constexpr std::string_view kGeneratedCode = "generated";
// The installed package that a Python file belongs to, or one of the two names above. Empty for a file that
// the user wrote, and for native code. `is_users` is the result of is_users_file().
std::string package_of(std::string_view file, bool is_users);
// The same for packages that were installed in other folders. Empty unless the file is in such a package.
std::string package_in(std::string_view file, std::span<const std::string> package_folders);

}  // namespace torchprof

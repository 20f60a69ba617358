// Distinguishes the user's Python files from PyTorch, the standard library and generated code. Third-party
// packages count as user code, because a line inside a model says more than the line that called the model.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace torchprof {

// `file` is Python's path, or torch.profiler's form without the sys.path prefix. `library_folders` are the
// known locations of PyTorch and the standard library; packages installed below them are not library code.
bool is_users_file(std::string_view file, std::span<const std::string> library_folders);

}  // namespace torchprof

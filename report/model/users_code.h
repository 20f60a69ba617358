// Tells the user's Python files from those of PyTorch, of the standard library and of code generators. Other
// packages count as the user's: a line of a model from one says more than the line that called the model.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace torchprof {

// `file` is as Python has it, or without its entry of sys.path, as torch.profiler has it. `library_folders`
// are where PyTorch and the standard library are known to be; packages installed below one are not part of
// it.
bool is_users_file(std::string_view file, std::span<const std::string> library_folders);

}  // namespace torchprof

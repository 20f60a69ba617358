// Hides what looks like a secret behind ***, before it is stored or shown. It errs towards hiding, changes
// nothing else, and can be applied again to its own result.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchprof {

// For a message, a setting or a line of source, where `key = f(x)` is no secret.
std::string mask_text(std::string_view text);
// For a file of source, where a secret's name and its value may be lines apart. Apply mask_text to each line
// too.
std::string mask_literals(std::string_view code);
// For a command, quoted as for a shell. A word that is itself a command is searched too.
std::string mask_command(std::string_view line);
// The same for a command's separate words.
std::vector<std::string> mask_words(const std::vector<std::string>& words);

}  // namespace torchprof

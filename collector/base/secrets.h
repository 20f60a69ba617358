// Replaces anything that looks like a secret with ***, before text is stored or shown. Masking errs towards
// hiding too much, changes nothing else, and is idempotent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace torchprof {

// Masks a message, a setting or one line of source. An assignment such as `key = f(x)` is not masked.
std::string mask_text(std::string_view text);
// Masks a source file, in which a secret's name and value may be on different lines. The caller must also
// apply mask_text to each line.
std::string mask_literals(std::string_view code);
// Masks a shell-quoted command line, including any command nested in one of its arguments.
std::string mask_command(std::string_view line);
// Masks a command that is already split into arguments.
std::vector<std::string> mask_words(const std::vector<std::string>& words);

}  // namespace torchprof

#include "launcher/publish/interpreter.h"

#include <unistd.h>

#include "collector/base/host.h"
#include "collector/base/text.h"
#include "collector/config/destination.h"

namespace torchprof {

std::string interpreter_of(const std::string& program) {
  if (is_python(program)) return program;
  const std::string path = program_path(program);
  const std::string text = read_small_file(path);
  if (!text.starts_with("#!")) return "python3";
  for (const std::string_view word : split(std::string_view(text).substr(2, text.find('\n') - 2), ' ')) {
    if (is_python(word)) return std::string(trim(word));
  }
  // Installers such as pip write a #!/bin/sh script if the path of Python is long or has a space.
  const std::string sibling = path_in(folder_of(path), "python3");
  return access(sibling.c_str(), X_OK) == 0 ? sibling : "python3";
}

}  // namespace torchprof

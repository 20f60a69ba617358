#include "collector/base/environment.h"

#include <unistd.h>

#include <cstring>
#include <string>
#include <vector>

namespace torchprof {
namespace {

[[gnu::tls_model("initial-exec")]] thread_local char** own_environment;

bool defines(std::string_view entry, std::string_view name) {
  return entry.starts_with(name) && entry.substr(name.size()).starts_with('=');
}

}  // namespace

std::string_view variable(std::string_view name) {
  for (char** entry = own_environment != nullptr ? own_environment : environ;
       entry != nullptr && *entry != nullptr; ++entry) {
    if (defines(*entry, name)) return *entry + name.size() + 1;
  }
  return {};
}

char** copy_environment() {
  auto* entries = new std::vector<char*>;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry)
    entries->push_back(strdup(*entry));
  entries->push_back(nullptr);
  return entries->data();
}

void use_environment_on_this_thread(char** copy) { own_environment = copy; }

void set_variable(std::string_view name, std::string_view value) {
  if (variable(name) == value) return;
  // The array is never freed, as with setenv, because other code may still hold pointers into it.
  auto* entries = new std::vector<char*>;
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (!defines(*entry, name)) entries->push_back(*entry);
  }
  if (!value.empty()) entries->push_back(strdup(std::string(name).append("=").append(value).c_str()));
  entries->push_back(nullptr);
  environ = entries->data();
}

}  // namespace torchprof

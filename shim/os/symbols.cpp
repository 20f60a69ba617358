#include "shim/os/symbols.h"

#include <dlfcn.h>
#include <link.h>

#include <string>

#include "collector/base/text.h"
#include "shim/os/loader_lock.h"

namespace torchprof {
namespace {

// Collects the paths first, because calling dlopen inside dl_iterate_phdr's callback can deadlock.
std::vector<std::string> loaded_paths() {
  std::vector<std::string> paths;
  const std::lock_guard lock(library_list_mutex);
  dl_iterate_phdr(
      [](dl_phdr_info* info, size_t, void* found) {
        if (*info->dlpi_name != '\0')
          static_cast<std::vector<std::string>*>(found)->emplace_back(info->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

void* reopen(const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  if (library == nullptr) dlerror();
  return library;
}

bool is_ours(void* address) {
  Dl_info theirs{};
  Dl_info ours{};
  return dladdr(address, &theirs) != 0 && dladdr(reinterpret_cast<void*>(&is_ours), &ours) != 0 &&
         theirs.dli_fbase == ours.dli_fbase;
}

}  // namespace

void* loaded_library(std::string_view prefix) {
  for (const std::string& path : loaded_paths()) {
    if (base_name(path).starts_with(prefix)) return reopen(path);
  }
  return nullptr;
}

std::vector<void*> loaded_libraries() {
  std::vector<void*> libraries;
  for (const std::string& path : loaded_paths()) libraries.push_back(reopen(path));
  return libraries;
}

void* library_at(const void* address) {
  Dl_info info{};
  void* map = nullptr;
  if (dladdr1(address, &info, &map, RTLD_DL_LINKMAP) == 0) return nullptr;
  const char* path = static_cast<const link_map*>(map)->l_name;
  return *path == '\0' ? main_program() : reopen(path);
}

void* symbol_in(void* library, const char* name) {
  if (library == nullptr) return nullptr;
  void* address = dlsym(library, name);
  if (address == nullptr) dlerror();
  return address;
}

void* main_program() { return dlopen(nullptr, RTLD_LAZY); }

bool is_preloaded() {
  return is_ours(symbol_in(main_program(), "_ZN2at16getStepCallbacksENS_11RecordScopeE"));
}

void* original_definition(const char* name, std::string_view likely_library) {
  if (void* address = symbol_in(loaded_library(likely_library), name)) return address;
  // Search from the last library loaded, so that another preloaded copy of torchprof is the last resort.
  const std::vector<void*> libraries = loaded_libraries();
  for (auto library = libraries.rbegin(); library != libraries.rend(); ++library) {
    void* address = symbol_in(*library, name);
    if (address != nullptr && !is_ours(address)) return address;
  }
  return nullptr;
}

}  // namespace torchprof

#include "shim/os/versioned_symbols.h"

#include <dlfcn.h>
#include <link.h>

#include "collector/base/text.h"
#include "shim/os/symbols.h"

namespace torchprof {
namespace {

// Returns the table with this tag in a library's dynamic section, or null. glibc relocates only some entries.
const char* dynamic_table(void* library, ElfW(Sxword) tag) {
  link_map* map = nullptr;
  if (library == nullptr || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0) return nullptr;
  for (const ElfW(Dyn)* entry = map->l_ld; entry != nullptr && entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag != tag) continue;
    const ElfW(Addr) address = entry->d_un.d_ptr;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return reinterpret_cast<const char*>(address < map->l_addr ? address + map->l_addr : address);
  }
  return nullptr;
}

// Returns a symbol version such as "libcupti.so.13", or null if `library` needs no versioned `provider`.
const char* version_needed_by(void* library, std::string_view provider) {
  const char* strings = dynamic_table(library, DT_STRTAB);
  for (const char* next = dynamic_table(library, DT_VERNEED); next != nullptr;) {
    const auto& need = *reinterpret_cast<const ElfW(Verneed)*>(next);
    if (std::string_view(strings + need.vn_file).starts_with(provider))
      return strings + reinterpret_cast<const ElfW(Vernaux)*>(next + need.vn_aux)->vna_name;
    next = need.vn_next == 0 ? nullptr : next + need.vn_next;
  }
  return nullptr;
}

// Searches the client's dependencies, but never returns torchprof's own definition, which would recurse.
void* own_dependency(void* client, const char* name) {
  void* found = client != main_program() ? symbol_in(client, name) : nullptr;
  Dl_info owner{};
  return dladdr(found, &owner) != 0 && !base_name(owner.dli_fname).starts_with("libtorchprof") ? found
                                                                                               : nullptr;
}

}  // namespace

void* definition_for_library(void* client, const char* name, std::string_view provider) {
  const char* version = version_needed_by(client, provider);
  void* found = symbol_in(RTLD_NEXT, name);
  if (version != nullptr && dynamic_table(library_at(found), DT_VERDEF) != nullptr) {
    found = dlvsym(RTLD_NEXT, name, version);
    if (found == nullptr) dlerror();
  }
  return found != nullptr ? found : own_dependency(client, name);
}

void* definition_for_caller(const void* caller, const char* name, std::string_view provider) {
  void* client = library_at(caller);
  // After a tail call or a call through ctypes, `caller` is in a library that does not link to the provider.
  // The most recently loaded library that does link to it is then the most likely client.
  if (version_needed_by(client, provider) == nullptr && own_dependency(client, name) == nullptr) {
    for (void* library : loaded_libraries()) {
      if (version_needed_by(library, provider) != nullptr) client = library;
    }
  }
  void* found = definition_for_library(client, name, provider);
  return found != nullptr ? found : original_definition(name, provider);
}

}  // namespace torchprof

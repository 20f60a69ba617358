#include "shim/cuda/cupti_library.h"

#include <dlfcn.h>
#include <link.h>

#include "collector/base/text.h"
#include "shim/os/symbols.h"

namespace torchprof {
namespace {

constexpr std::string_view kCuptiLibrary = "libcupti";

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

// Returns a symbol version such as "libcupti.so.13", or null if the library needs no versioned libcupti.
const char* version_needed_by(void* library) {
  const char* strings = dynamic_table(library, DT_STRTAB);
  for (const char* next = dynamic_table(library, DT_VERNEED); next != nullptr;) {
    const auto& need = *reinterpret_cast<const ElfW(Verneed)*>(next);
    if (std::string_view(strings + need.vn_file).starts_with(kCuptiLibrary))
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

// Searches in the dynamic linker's order: the global libraries after ours, then the client's dependencies.
void* resolve(void* client, const char* name) {
  const char* version = version_needed_by(client);
  void* found = symbol_in(RTLD_NEXT, name);
  if (version != nullptr && dynamic_table(library_at(found), DT_VERDEF) != nullptr) {
    found = dlvsym(RTLD_NEXT, name, version);
    if (found == nullptr) dlerror();
  }
  return found != nullptr ? found : own_dependency(client, name);
}

}  // namespace

void* cupti_function_for(const void* caller, const char* name) {
  void* client = library_at(caller);
  // After a tail call or a call through ctypes, `caller` is in a library that does not link to CUPTI. The
  // most recently loaded library that does link to it is then the most likely client.
  if (version_needed_by(client) == nullptr && own_dependency(client, name) == nullptr) {
    for (void* library : loaded_libraries()) {
      if (version_needed_by(library) != nullptr) client = library;
    }
  }
  void* found = resolve(client, name);
  return found != nullptr ? found : original_definition(name, kCuptiLibrary);
}

void* cupti_of_torch() {
  void* library = library_at(resolve(loaded_library("libtorch_cpu"), "cuptiGetVersion"));
  return library != nullptr ? library : loaded_library(kCuptiLibrary);
}

std::string Cupti::describe(CUptiResult result) const {
  const char* name = nullptr;
  const bool named = get_result_string(result, &name) == CUPTI_SUCCESS && name != nullptr;
  return std::string(named ? name : "error") + " (" + std::to_string(result) + ")";
}

std::optional<Cupti> bind_cupti(void* library) {
  Cupti cupti{};
  bind(cupti.enable_runtime_api, library, "cuptiActivityEnableRuntimeApi");
  bind(cupti.enable_driver_api, library, "cuptiActivityEnableDriverApi");
  bind(cupti.enable_all_sync_records, library, "cuptiActivityEnableAllSyncRecords");
  const bool complete = bind(cupti.get_version, library, "cuptiGetVersion") &&
                        bind(cupti.get_result_string, library, "cuptiGetResultString") &&
                        bind(cupti.get_timestamp, library, "cuptiGetTimestamp") &&
                        bind(cupti.get_callback_name, library, "cuptiGetCallbackName") &&
                        bind(cupti.get_graph_node_id, library, "cuptiGetGraphNodeId") &&
                        bind(cupti.subscribe, library, "cuptiSubscribe") &&
                        bind(cupti.unsubscribe, library, "cuptiUnsubscribe") &&
                        bind(cupti.enable_callback, library, "cuptiEnableCallback") &&
                        bind(cupti.set_thread_id_type, library, "cuptiSetThreadIdType") &&
                        bind(cupti.register_callbacks, library, "cuptiActivityRegisterCallbacks") &&
                        bind(cupti.enable, library, "cuptiActivityEnable") &&
                        bind(cupti.disable, library, "cuptiActivityDisable") &&
                        bind(cupti.flush_all, library, "cuptiActivityFlushAll") &&
                        bind(cupti.get_next_record, library, "cuptiActivityGetNextRecord") &&
                        bind(cupti.get_dropped_records, library, "cuptiActivityGetNumDroppedRecords");
  return complete ? std::optional(cupti) : std::nullopt;
}

}  // namespace torchprof

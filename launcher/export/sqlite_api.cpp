#include "launcher/export/sqlite_api.h"

#include <dlfcn.h>

#include <stdexcept>

namespace torchprof::sqlite {
namespace {

void* find_function(const char* name) {
  static void* const library = dlopen("libsqlite3.so.0", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw std::runtime_error(
        "this host has no libsqlite3.so.0; install SQLite (libsqlite3-0 or sqlite-libs), or write CSV files "
        "with "
        "`torchprof export -o FOLDER`");
  }
  return function;
}

}  // namespace

const Api& api() {
#define TORCHPROF_RESOLVE(name, ...) reinterpret_cast<decltype(Api::name)>(find_function("sqlite3_" #name)),
  static const Api functions{TORCHPROF_SQLITE_FUNCTIONS(TORCHPROF_RESOLVE)};
#undef TORCHPROF_RESOLVE
  return functions;
}

}  // namespace torchprof::sqlite

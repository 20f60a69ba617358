// Finds functions in libraries that the program has already loaded. It never loads a library, because that
// could change which copy the program gets.
#pragma once

#include <string_view>
#include <vector>

namespace torchprof {

// The first loaded library whose file name starts with `prefix`, or null.
void* loaded_library(std::string_view prefix);
std::vector<void*> loaded_libraries();  // in load order, without the main program
void* library_at(const void* address);  // the library or program that holds this address, or null
// Null if `library` is null or lacks the symbol. Leaves no dlerror() behind.
void* symbol_in(void* library, const char* name);
// Returns the definition that ours interposes, searching `likely_library` first and then all libraries.
void* original_definition(const char* name, std::string_view likely_library = "libtorch_cpu");

// Returns a handle, for symbol_in(), to the main program and its global libraries.
void* main_program();
// False if CUDA or NVTX loaded this library, as in a child that inherited their variables but not LD_PRELOAD.
bool is_preloaded();

template <typename Function>
bool bind(Function*& function, void* library, const char* name) {
  function = reinterpret_cast<Function*>(symbol_in(library, name));
  return function != nullptr;
}

}  // namespace torchprof

// Declares our definition of another library's symbol. These are the only symbols that we export.
#define TORCHPROF_INTERPOSE(symbol) asm(symbol) __attribute__((visibility("default")))

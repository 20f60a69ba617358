// Finds functions in libraries that the program has already loaded. It never loads one: that could change
// which copy the program gets.
#pragma once

#include <string_view>
#include <vector>

namespace torchprof {

// The first loaded library whose file name starts with `prefix`, or null.
void* loaded_library(std::string_view prefix);
// In the order of loading, without the program itself.
std::vector<void*> loaded_libraries();
// The library or program that holds this address, or null.
void* library_at(const void* address);
// Null if `library` is null or lacks the symbol. Leaves no dlerror() behind.
void* symbol_in(void* library, const char* name);
// The definition that ours hides, looked for in `likely_library` first and then everywhere.
void* hidden_definition(const char* name, std::string_view likely_library = "libtorch_cpu");

// The program and its global libraries, for symbol_in().
void* main_program();
// False if only CUDA or NVTX loaded us, in a child that inherited their variables but not LD_PRELOAD.
bool is_preloaded();

template <typename Function>
bool bind(Function*& function, void* library, const char* name) {
  function = reinterpret_cast<Function*>(symbol_in(library, name));
  return function != nullptr;
}

}  // namespace torchprof

// Declares our definition of another library's symbol. These are the only symbols that we export.
#define TORCHPROF_INTERPOSE(symbol) asm(symbol) __attribute__((visibility("default")))

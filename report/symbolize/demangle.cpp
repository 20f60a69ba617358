#include "report/symbolize/demangle.h"

#include <cxxabi.h>

#include <csetjmp>
#include <memory>

#include "collector/recording/format.h"

// The streaming demangler behind __cxa_demangle. It allocates nothing, so it is safe to longjmp out of. Only
// the static libstdc++, which the installed programs link, provides this symbol.
extern "C" [[gnu::weak]] int demangle_in_pieces(const char* name,
                                                void (*append_piece)(const char*, size_t, void*),
                                                void* context) __asm__("__gcclibcxx_demangle_callback");

namespace torchprof {
namespace {

struct DemangledName {
  std::string text;
  std::jmp_buf too_long;
};

// Stops the demangler with longjmp, because an exception may not be able to unwind through C code.
void append_piece(const char* piece, size_t bytes, void* context) {
  DemangledName& result = *static_cast<DemangledName*>(context);
  if (result.text.append(piece, bytes).size() > kMaxTextLength) std::longjmp(result.too_long, 1);
}

bool demangle_within_limit(const std::string& name, DemangledName& result) {
  if (setjmp(result.too_long) != 0) return false;
  return demangle_in_pieces(name.c_str(), append_piece, &result) == 0;
}

}  // namespace

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  if (DemangledName result; demangle_in_pieces != nullptr)
    return demangle_within_limit(name, result) ? result.text : name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text != nullptr ? text.get() : name;
}

}  // namespace torchprof

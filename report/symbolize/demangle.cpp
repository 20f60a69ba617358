#include "report/symbolize/demangle.h"

#include <cxxabi.h>

#include <csetjmp>
#include <memory>

#include "collector/recording/format.h"

// What __cxa_demangle is built on. It allocates nothing, so it can be left at any point. Only the static
// libstdc++ offers it, which is the one in the programs that we install.
extern "C" [[gnu::weak]] int demangle_in_pieces(const char* name, void (*take)(const char*, size_t, void*),
                                                void* taker) __asm__("__gcclibcxx_demangle_callback");

namespace torchprof {
namespace {

struct Pieces {
  std::string text;
  std::jmp_buf too_long;
};

// Not by an exception, which need not get through C.
void take(const char* piece, size_t bytes, void* taker) {
  Pieces& pieces = *static_cast<Pieces*>(taker);
  if (pieces.text.append(piece, bytes).size() > kMaxTextLength) std::longjmp(pieces.too_long, 1);
}

bool fits(const std::string& name, Pieces& pieces) {
  if (setjmp(pieces.too_long) != 0) return false;
  return demangle_in_pieces(name.c_str(), take, &pieces) == 0;
}

}  // namespace

std::string demangled(const std::string& name) {
  if (!name.starts_with("_Z")) return name;
  if (Pieces pieces; demangle_in_pieces != nullptr) return fits(name, pieces) ? pieces.text : name;
  const std::unique_ptr<char, void (*)(void*)> text(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return text != nullptr ? text.get() : name;
}

}  // namespace torchprof

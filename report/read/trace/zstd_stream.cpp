#include "report/read/trace/zstd_stream.h"

#include <dlfcn.h>

#include <stdexcept>

namespace torchprof {
namespace {

// The layout of both ZSTD_inBuffer and ZSTD_outBuffer, which are part of the library's stable interface.
struct ZstdBuffer {
  char* data;
  size_t size;
  size_t used = 0;
};

template <typename Function>
Function* zstd_function(const char* name) {
  static void* const library = dlopen("libzstd.so.1", RTLD_NOW);
  void* function = library != nullptr ? dlsym(library, name) : nullptr;
  if (function == nullptr) {
    throw std::runtime_error(
        "it is compressed with Zstandard, and this host has no libzstd.so.1; install that library, or "
        "decompress the file with `zstd -d`");
  }
  return reinterpret_cast<Function*>(function);
}

}  // namespace

ZstdStream::ZstdStream()
    : stream_(zstd_function<void*()>("ZSTD_createDStream")(),
              zstd_function<size_t(void*)>("ZSTD_freeDStream")) {
  if (stream_ == nullptr) throw std::bad_alloc();
}

bool ZstdStream::unzip(std::span<char>& input, std::span<char>& room) {
  static auto* const decompress =
      zstd_function<size_t(void*, ZstdBuffer*, ZstdBuffer*)>("ZSTD_decompressStream");
  static auto* const is_error = zstd_function<unsigned(size_t)>("ZSTD_isError");
  ZstdBuffer in{input.data(), input.size()};
  ZstdBuffer out{room.data(), room.size()};
  const size_t result = decompress(stream_.get(), &out, &in);
  if (is_error(result) != 0) throw std::runtime_error("its Zstandard data is damaged");
  input = input.subspan(in.used);
  room = room.subspan(out.used);
  return result == 0;
}

}  // namespace torchprof

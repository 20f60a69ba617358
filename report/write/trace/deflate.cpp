#include "report/write/trace/deflate.h"

#define ZLIB_CONST
#include <zlib.h>
#ifdef TORCHPROF_ISAL
#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>
#endif

#include <memory>
#include <stdexcept>

namespace torchprof {
namespace {

// The memory is left uninitialised, so that unused pages are never touched.
auto allocate(size_t bytes) {
  return std::make_unique_for_overwrite<uint8_t[]>(bytes);  // NOLINT(*-avoid-c-arrays)
}

// An upper bound on the output of either library, even for incompressible text.
uint32_t max_output_size(std::string_view text) {
  return static_cast<uint32_t>(text.size() + text.size() / 8 + 1024);
}

}  // namespace

DeflatedPart deflate_part_with_zlib(std::string_view text) {
  constexpr int kMemoryLevel = 8;
  const auto* input = reinterpret_cast<const uint8_t*>(text.data());
  const auto output = allocate(max_output_size(text));
  z_stream stream{.next_in = input,
                  .avail_in = static_cast<uint32_t>(text.size()),
                  .next_out = output.get(),
                  .avail_out = max_output_size(text)};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, kMemoryLevel, Z_DEFAULT_STRATEGY) != Z_OK)
    throw std::bad_alloc();
  const int status = deflate(&stream, Z_SYNC_FLUSH);
  deflateEnd(&stream);
  if (status != Z_OK || stream.avail_out == 0) throw std::runtime_error("zlib could not compress the trace");
  return {{reinterpret_cast<const char*>(output.get()), stream.total_out},
          static_cast<uint32_t>(crc32_z(0, input, text.size())),
          text.size()};
}

#ifdef TORCHPROF_ISAL
DeflatedPart deflate_part(std::string_view text) {
  // ISA-L takes a non-const pointer, but does not write to the input.
  auto* input = reinterpret_cast<uint8_t*>(const_cast<char*>(text.data()));
  const auto output = allocate(max_output_size(text));
  const auto tables = allocate(ISAL_DEF_LVL2_DEFAULT);
  const auto stream = std::make_unique<isal_zstream>();
  isal_deflate_stateless_init(stream.get());
  stream->level = 2;
  stream->level_buf = tables.get();
  stream->level_buf_size = ISAL_DEF_LVL2_DEFAULT;
  stream->flush = FULL_FLUSH;
  stream->next_in = input;
  stream->avail_in = static_cast<uint32_t>(text.size());
  stream->next_out = output.get();
  stream->avail_out = max_output_size(text);
  if (isal_deflate_stateless(stream.get()) != COMP_OK)
    throw std::runtime_error("ISA-L could not compress the trace");
  return {{reinterpret_cast<const char*>(output.get()), stream->total_out},
          crc32_gzip_refl(0, input, text.size()),
          text.size()};
}
#else
DeflatedPart deflate_part(std::string_view text) { return deflate_part_with_zlib(text); }
#endif

}  // namespace torchprof

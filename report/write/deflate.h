// A deflate (RFC 1951) compressor made for traces. Nearly all of a trace is long repeats, and zlib spends
// half of a rendering on indexing their every byte. This one indexes only where a repeat or a literal starts.
#pragma once

#include <string>
#include <string_view>

namespace torchprof {

// Takes any bytes, up to 4 GB. The result ends on a byte and has no final block, so results can be joined.
std::string deflate_part(std::string_view text);

}  // namespace torchprof

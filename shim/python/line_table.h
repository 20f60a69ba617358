// Finds an instruction's line in a copy of co_linetable. CPython's own function would need the GIL.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

namespace torchprof {

// `offset` is in bytes. An instruction without a line gets the line before it, or 0 if there is none.
// Returns nullopt if the offset is past the end of the code.
std::optional<int> line_at(std::string_view table, int minor_version, int first_line, size_t offset);

}  // namespace torchprof

// Reads a field by its offset, from an object whose type we have no header for.
#pragma once

#include <cstddef>
#include <cstring>

namespace torchprof {

template <typename Field>
Field field_at(const void* object, size_t offset) {
  Field value;
  std::memcpy(&value, static_cast<const std::byte*>(object) + offset, sizeof(Field));
  return value;
}

}  // namespace torchprof

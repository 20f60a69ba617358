// Room for millions of elements. Growing into it by doubling, a small page at a time, would cost the kernel
// more for each element the more there are.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <vector>

namespace torchprof {

// For a vector that will be filled: huge pages are resident whether or not all of each is used.
template <typename T>
void reserve_large(std::vector<T>& elements, size_t count) {
  constexpr size_t kHugePage = 2 << 20;
  elements.reserve(count);
  auto* start = reinterpret_cast<char*>(elements.data());
  const size_t skipped = -reinterpret_cast<uintptr_t>(start) % kHugePage;
  const size_t bytes = count * sizeof(T);
  if (bytes >= skipped + kHugePage)
    madvise(start + skipped, (bytes - skipped) / kHugePage * kHugePage, MADV_HUGEPAGE);
}

template <typename T>
std::vector<T> large_vector(size_t count) {
  std::vector<T> elements;
  reserve_large(elements, count);
  elements.resize(count);
  return elements;
}

}  // namespace torchprof

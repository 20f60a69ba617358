// Helpers for vectors of millions of elements. They reserve once and use huge pages, because growing by
// doubling with small pages costs more kernel time per element as the vector gets larger.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace torchprof {

constexpr size_t kHugePageBytes = 2 << 20;

// Calls madvise on the huge pages that lie wholly inside the range. A failure only costs time or memory.
inline void advise_huge_pages(void* start, size_t bytes, int advice) {
  const size_t skipped = -reinterpret_cast<uintptr_t>(start) % kHugePageBytes;
  if (bytes < skipped + kHugePageBytes) return;
  madvise(static_cast<char*>(start) + skipped, (bytes - skipped) / kHugePageBytes * kHugePageBytes, advice);
}

template <typename T>
void reserve_large(std::vector<T>& elements, size_t count) {
  elements.reserve(count);
  advise_huge_pages(elements.data(), count * sizeof(T), MADV_HUGEPAGE);
}

template <typename T>
std::vector<T> large_vector(size_t count) {
  std::vector<T> elements;
  reserve_large(elements, count);
  elements.resize(count);
  return elements;
}

// Visits the elements in order and releases their memory progressively, so that converting a large vector
// into another form does not need memory for both at once.
template <typename T, typename Visit>
requires std::is_trivially_destructible_v<T>
void consume_large(std::vector<T> elements, Visit visit) {
  for (size_t done = 0; done < elements.size();) {
    const size_t end = std::min(done + kHugePageBytes / sizeof(T), elements.size());
    for (; done < end; ++done) visit(elements[done]);
    advise_huge_pages(elements.data(), done * sizeof(T), MADV_DONTNEED);
  }
}

}  // namespace torchprof

// Vectors of millions of elements. Growing one by doubling, a small page at a time, costs the kernel more for
// each element the more there are.
#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstdint>
#include <type_traits>
#include <vector>

namespace torchprof {

constexpr size_t kHugePageBytes = 2 << 20;

// Of the huge pages that lie wholly inside. A kernel that refuses only costs time or memory.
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

// Visits the elements in order, and gives their memory back as it goes, so that what is made of them can have
// it.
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

#include "shim/torch_layout.h"

#include <algorithm>
#include <span>

namespace torchprof {
namespace {

constexpr auto kLayouts = std::to_array<TorchLayout>({
#include "shim/torch_layouts.inc"
});

constexpr std::byte kUntouched{0xa5};

// Whether a newly constructed RecordFunction has its default values where `layout` says, and ends there.
bool matches(const TorchLayout& layout, std::span<const std::byte> fresh) {
  const auto untouched = [](std::byte byte) { return byte == kUntouched; };
  return field_at<uint8_t>(fresh.data(), layout.scope) == kUserScope &&
         field_at<int64_t>(fresh.data(), layout.sequence_number) == -1 &&
         field_at<uint64_t>(fresh.data(), layout.forward_thread) == 0 &&
         field_at<int64_t>(fresh.data(), layout.debug_handle) == -1 &&
         std::ranges::all_of(fresh.subspan(layout.size), untouched);
}

}  // namespace

const TorchLayout* match_layout(const LibTorch& torch) {
  alignas(64) std::array<std::byte, 4096> space{};
  space.fill(kUntouched);
  auto* fresh = reinterpret_cast<RecordFunction*>(space.data());
  torch.construct(fresh, kUserScope);
  const auto* found =
      std::ranges::find_if(kLayouts, [&](const TorchLayout& known) { return matches(known, space); });
  torch.destroy(fresh);
  return found == kLayouts.end() ? nullptr : found;
}

}  // namespace torchprof

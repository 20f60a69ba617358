#include "shim/torch/layout.h"

#include <algorithm>
#include <span>

namespace torchprof {
namespace {

constexpr auto kLayouts = std::to_array<TorchLayout>({
#include "shim/torch/layouts.inc"
});

constexpr std::byte kUntouched{0xa5};

// A buffer in which to construct a PyTorch object, and see which bytes the constructor writes.
struct Scratch {
  Scratch() { bytes.fill(kUntouched); }
  [[nodiscard]] bool ends_by(size_t size) const {
    return std::ranges::all_of(std::span(bytes).subspan(size),
                               [](std::byte byte) { return byte == kUntouched; });
  }
  alignas(64) std::array<std::byte, 4096> bytes{};
};

// Whether a new RecordFunction has its default values at the offsets in `layout`, and fits the size given.
bool record_function_matches(const TorchLayout& layout, const LibTorch& torch) {
  Scratch space;
  auto* fresh = reinterpret_cast<RecordFunction*>(&space);
  torch.construct(fresh, kUserScope);
  const bool matches = field_at<uint8_t>(fresh, layout.scope) == kUserScope &&
                       field_at<int64_t>(fresh, layout.sequence_number) == -1 &&
                       field_at<uint64_t>(fresh, layout.forward_thread) == 0 &&
                       field_at<int64_t>(fresh, layout.debug_handle) == -1 &&
                       field_at<uint64_t>(fresh, layout.inputs) == 0 &&
                       field_at<uint64_t>(fresh, layout.inputs + 8) == 0 && space.ends_by(layout.size);
  torch.destroy(fresh);
  return matches;
}

// Checks the layout against a new tensor with no storage, and the undefined tensor, which has custom strides.
bool tensor_matches(const TorchLayout& layout, const LibTorch& torch) {
  constexpr uint16_t kBFloat16 = 15;
  constexpr uint32_t kCuda3 = 0x0301;
  const bool flag_comes_first = layout.has_device < layout.device;
  Scratch space;
  torch.construct_tensor(&space, 0, kBFloat16, flag_comes_first ? kCuda3 << 8 | 1 : kCuda3 | 1 << 16);
  const auto shape = field_at<SizesAndStrides>(&space, layout.sizes);
  const bool matches = shape.count == 1 && shape.sizes[0] == 0 && shape.strides[0] == 1 &&
                       field_at<uint16_t>(&space, layout.dtype) == kBFloat16 &&
                       field_at<uint16_t>(&space, layout.device) == kCuda3 &&
                       field_at<uint8_t>(&space, layout.has_device) == 1 &&
                       field_at<uint8_t>(torch.undefined_tensor, layout.has_device) == 0 &&
                       layout.size_policy(&space) == SizePolicy::kStored &&
                       layout.size_policy(torch.undefined_tensor) == SizePolicy::kOwnStrides &&
                       space.ends_by(layout.tensor_size) && !space.ends_by(layout.tensor_size - 8);
  torch.destroy_tensor(&space);
  return matches;
}

const void* tensor_type_of(const LibTorch& torch) {
  std::array<const void*, 2> by_value{};
  call_into(&by_value, torch.tensor_type);
  if (by_value[0] != nullptr) return by_value[0];
  return *reinterpret_cast<const void* const* (*)()>(reinterpret_cast<void*>(torch.tensor_type))();
}

// The list tag is the highest of the tags that we read, so if it is unchanged, the others are too.
bool tags_match(const TorchLayout& layout, const LibTorch& torch) {
  std::array<const void*, 32> list_of_tensors{};
  list_of_tensors.fill(tensor_type_of(torch));
  Value list{.tag = layout.list_tag};
  list.object = list_of_tensors.data();
  return torch.is_tensor_list(&list);
}

// Releases have added and removed TensorImpl's fields, and added tags for scalars, without changing the order
// of those that we read. So for an unknown release, look for the known fields a little way from their old
// places.
std::optional<TorchLayout> match_moved_values(TorchLayout layout, const LibTorch& torch) {
  constexpr int kMaxNewTags = 4;
  constexpr std::array<size_t, 9> kMoves = {0, -8UL, 8, -16UL, 16, -24UL, 24, -32UL, 32};
  for (int added = 0; !tags_match(layout, torch); ++layout.list_tag, ++layout.boolean_tag) {
    if (++added > kMaxNewTags) return std::nullopt;
  }
  for (const size_t before_sizes : kMoves) {
    for (const size_t before_dtype : kMoves) {
      for (const size_t before_end : kMoves) {
        TorchLayout moved = layout;
        moved.sizes += before_sizes;
        for (size_t* field : {&moved.dtype, &moved.device, &moved.has_device}) *field += before_dtype;
        moved.size_policy_bit += 8 * before_dtype;
        moved.tensor_size += before_end;
        if (tensor_matches(moved, torch)) return moved;
      }
    }
  }
  return std::nullopt;
}

}  // namespace

const TorchLayout* match_layout(const LibTorch& torch) {
  const auto* found = std::ranges::find_if(
      kLayouts, [&](const TorchLayout& known) { return record_function_matches(known, torch); });
  return found == kLayouts.end() ? nullptr : found;
}

std::optional<TorchLayout> match_layout_of_values(const LibTorch& torch) {
  if (torch.construct_tensor == nullptr) return std::nullopt;
  const TorchLayout* newest = nullptr;
  for (const TorchLayout& known : kLayouts) {
    if (!record_function_matches(known, torch)) continue;
    if (tensor_matches(known, torch) && tags_match(known, torch)) return known;
    newest = &known;
  }
  return newest != nullptr ? match_moved_values(*newest, torch) : std::nullopt;
}

}  // namespace torchprof

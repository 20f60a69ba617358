#include "report/analyse/flops/costed_calls.h"

#include <span>

namespace torchprof {
namespace {

bool has_strides(const Input& input) {
  return std::ranges::any_of(input.tensors,
                             [](const TensorShape& tensor) { return !tensor.strides.empty(); });
}

// Whether to count the calls nested in `outer` instead of `outer` itself. The answer is no when they only
// implement it, as cudnn_convolution implements convolution.
bool prefers_inner_calls(const Track& track, const CostedCall& outer, bool is_product,
                         std::span<const CostedCall> inner) {
  if (inner.empty()) return false;
  if (outer.cost.status == FlopStatus::kSparse) {
    // A wrapper tensor, such as vmap's, looks sparse (it has no strides), but its inner products are dense.
    return is_product && std::ranges::none_of(inner, [](const CostedCall& call) {
             return call.cost.status == FlopStatus::kSparse;
           });
  }
  bool any_counted = false;
  CheckedCount flops;
  for (const CostedCall& call : inner) {
    // A nested call of the same operator has the tensors really used: cast, batched, sharded or fake.
    if (track.spans[call.span].name == track.spans[outer.span].name) return true;
    if (call.cost.status == FlopStatus::kSparse) return true;
    any_counted |= call.cost.status == FlopStatus::kCounted;
    flops += call.cost.flops;
  }
  if (outer.cost.status != FlopStatus::kCounted) return any_counted;
  return is_product && flops != outer.cost.flops;
}

}  // namespace

CallCosts::CallCosts(const Profile& profile)
    : profile_(profile),
      formulas_(profile.names,
                [](const Name& name) {
                  return name.kind == SpanKind::kOperator ? find_formula(name.text) : nullptr;
                }),
      byte_formulas_(profile.names, [](const Name& name) {
        return name.kind == SpanKind::kOperator ? find_byte_formula(name.text) : std::nullopt;
      }) {
  for (uint32_t i = 0; i < profile.inputs.size() && !strides_recorded_; ++i)
    strides_recorded_ = std::ranges::any_of(profile.inputs[InputsIndex{i}], has_strides);
}

FlopCost CallCosts::cost(const Span& span) {
  if (span.unfinished) return {FlopStatus::kUnfinished};
  const auto [entry, added] = cache_.try_emplace(name_and_inputs(span));
  if (added) entry->second = cost_of(*formulas_[span.name], profile_.inputs[span.inputs], strides_recorded_);
  return entry->second;
}

CheckedCount CallCosts::bytes(const Span& span) {
  const std::optional<ByteFormula>& formula = byte_formula(span);
  if (!formula || span.inputs == InputsIndex::kNone) return 0;
  const auto [entry, added] = byte_cache_.try_emplace(name_and_inputs(span));
  if (added) entry->second = bytes_moved(*formula, profile_.inputs[span.inputs]);
  return entry->second;
}

std::optional<size_t> call_around(const std::vector<CostedCall>& calls, uint32_t span) {
  const auto found = std::ranges::lower_bound(calls, span, {}, &CostedCall::last);
  if (found == calls.end() || found->span > span) return std::nullopt;
  return found - calls.begin();
}

std::vector<CostedCall> CallCosts::pick(const Track& track) {
  // Spans are visited in reverse, so the calls nested in a span are at the end of `picked`.
  std::vector<CostedCall> picked;
  std::vector<uint32_t> last(track.spans.size());
  for (auto i = static_cast<uint32_t>(track.spans.size()); i-- > 0;) {
    const Span& span = track.spans[i];
    last[i] = std::max(last[i], i);
    if (span.parent != kNoParent) last[span.parent] = std::max(last[span.parent], last[i]);
    const FlopFormula* formula = formulas_[span.name];
    if (formula == nullptr) continue;
    const CostedCall call{i, last[i], cost(span)};
    const auto inner =
        std::ranges::partition_point(picked, [&](const CostedCall& later) { return later.span > call.last; });
    if (prefers_inner_calls(track, call, formula->is_product, {inner, picked.end()})) continue;
    picked.erase(inner, picked.end());
    picked.push_back(call);
  }
  std::ranges::reverse(picked);
  return picked;
}

}  // namespace torchprof

#include "report/analyse/flops/costed_calls.h"

#include <span>

namespace torchprof {
namespace {

bool has_strides(const Input& input) {
  return std::ranges::any_of(input.tensors,
                             [](const TensorShape& tensor) { return !tensor.strides.empty(); });
}

// Whether the calls inside a call say better what was done than it does itself. If not, they are merely how
// it was done, as cudnn_convolution is for convolution.
bool yields_to(const Track& track, const CostedCall& outer, bool is_product,
               std::span<const CostedCall> inner) {
  if (inner.empty()) return false;
  if (outer.cost.verdict == FlopStatus::kSparse) {
    // A wrapper such as vmap's has no strides either, but the products inside it are dense.
    return is_product && std::ranges::none_of(inner, [](const CostedCall& call) {
             return call.cost.verdict == FlopStatus::kSparse;
           });
  }
  bool any_counted = false;
  CheckedCount flops;
  for (const CostedCall& call : inner) {
    // The inner one has the tensors that were really used: cast, batched, sharded or fake.
    if (track.spans[call.span].name == track.spans[outer.span].name) return true;
    if (call.cost.verdict == FlopStatus::kSparse) return true;
    any_counted |= call.cost.verdict == FlopStatus::kCounted;
    flops += call.cost.flops;
  }
  if (outer.cost.verdict != FlopStatus::kCounted) return any_counted;
  return is_product && flops != outer.cost.flops;
}

}  // namespace

CallCosts::CallCosts(const Profile& profile) : profile_(profile), formulas_(profile.names) {
  for (uint32_t i = 0; i < profile.names.size(); ++i) {
    const Name& name = profile.names[NameIndex{i}];
    if (name.kind == SpanKind::kOperator) formulas_[NameIndex{i}] = find_formula(name.text);
  }
  for (uint32_t i = 0; i < profile.inputs.size() && !strides_recorded_; ++i)
    strides_recorded_ = std::ranges::any_of(profile.inputs[InputsIndex{i}], has_strides);
}

FlopCost CallCosts::cost(const Span& span) {
  if (span.unfinished) return {FlopStatus::kUnfinished};
  const auto [entry, added] = known_.try_emplace(name_and_inputs(span));
  if (added) entry->second = cost_of(*formulas_[span.name], profile_.inputs[span.inputs], strides_recorded_);
  return entry->second;
}

std::vector<CostedCall> CallCosts::pick(const Track& track) {
  // Going backwards, the calls inside a span are the latest that were picked.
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
    if (yields_to(track, call, formula->is_product, {inner, picked.end()})) continue;
    picked.erase(inner, picked.end());
    picked.push_back(call);
  }
  std::ranges::reverse(picked);
  return picked;
}

}  // namespace torchprof

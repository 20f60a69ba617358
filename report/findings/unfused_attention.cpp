// Finds attention that writes its whole matrix of scores to memory: a batched product, a softmax and another
// product.
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "report/findings/evidence/kernel_times.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::unfused_attention {
namespace {

constexpr double kMinShare = 0.05;
// The backward pass of fused attention computes the scores again, which is a fifth product.
constexpr double kBackwardFlops = 1.25;

// The sizes of a batch of score matrices. A transposed matrix has the same.
struct Scores {
  double batch = 1;
  int64_t shorter = 0;
  int64_t longer = 0;
  auto operator<=>(const Scores&) const = default;
};

std::optional<Scores> as_scores(std::vector<int64_t> sizes) {
  if (sizes.size() < 3) return std::nullopt;
  Scores scores;
  std::tie(scores.shorter, scores.longer) = std::minmax(sizes[sizes.size() - 2], sizes.back());
  for (const int64_t size : first_n(sizes, sizes.size() - 2)) scores.batch *= static_cast<double>(size);
  return scores;
}

std::optional<Scores> result_of(const DeviceCall& call, const std::vector<const TensorShape*>& tensors) {
  if (call.kind != WorkKind::kProduct || call.flops == 0 || tensors.size() < 2) return std::nullopt;
  const std::vector<int64_t>& left = tensors[tensors.size() - 2]->sizes;
  return left.size() == 3 ? as_scores({left[0], left[1], tensors.back()->sizes.back()}) : std::nullopt;
}

// The forward pass must make the scores with a product, take their softmax, and multiply by the result.
std::set<Scores> find_scores(const RuleContext& context) {
  enum class Stage : uint8_t { kNone, kMade, kNormalised };
  std::map<Scores, Stage> stages;
  std::set<Scores> found;
  for (const DeviceCall* call : context.replay.calls()) {
    if (is_backward(*call) || (call->kind != WorkKind::kProduct && call->pass != PassKind::kSoftmax))
      continue;
    const std::vector<const TensorShape*> tensors = tensors_of(context.profile, *call);
    for (const TensorShape* tensor : tensors) {
      const std::optional<Scores> scores = as_scores(tensor->sizes);
      if (!scores) continue;
      Stage& stage = stages[*scores];
      if (stage == Stage::kMade && call->pass == PassKind::kSoftmax) stage = Stage::kNormalised;
      if (stage == Stage::kNormalised && call->kind == WorkKind::kProduct) found.insert(*scores);
    }
    if (const std::optional<Scores> made = result_of(*call, tensors)) stages[*made] = Stage::kMade;
  }
  return found;
}

bool touches_scores(const Profile& profile, const DeviceCall& call, const std::set<Scores>& all) {
  if (call.kind != WorkKind::kProduct && call.kind != WorkKind::kElementwise) return false;
  const auto is_known = [&](const std::optional<Scores>& scores) { return scores && all.contains(*scores); };
  const std::vector<const TensorShape*> tensors = tensors_of(profile, call);
  return is_known(result_of(call, tensors)) || std::ranges::any_of(tensors, [&](const TensorShape* tensor) {
           return is_known(as_scores(tensor->sizes));
         });
}

void fuse(Scenario& scenario, const CallIndices& calls, const IntervalSet& passes_on_host) {
  scenario.scale_host(passes_on_host, 0);
  for (const size_t i : calls) {
    EditedCall& call = scenario.calls()[i];
    const DeviceCall& recorded = *call.recorded;
    call.is_fused = true;
    if (recorded.kind != WorkKind::kProduct) call.time = {};
    // Only the 16-bit kernels are built on tensor cores throughout.
    const bool is_narrow = call.precision == Precision::k16Bit;
    const double rate = recorded.peaks->rate(is_narrow ? Precision::k16Bit : Precision::kFloat32) *
                        (is_narrow ? scenario.pick(0.2, 0.35, 0.7) : scenario.pick(0.3, 0.5, 1));
    if (recorded.kind != WorkKind::kProduct || rate == 0) continue;
    const Nanos computing =
        scaled(Nanos(1), recorded.flops * (is_backward(recorded) ? kBackwardFlops : 1) / rate);
    // A product with few queries is bound by reading the keys or the values, and stays so.
    const std::vector<const TensorShape*> tensors = tensors_of(scenario.replay().profile(), recorded);
    const std::optional<Scores> result = result_of(recorded, tensors);
    call.time = result && result->shorter < 16 ? call.time : std::max<Nanos>(computing, kShortestKernel);
  }
}

std::string fix_for(const Profile& profile, const DeviceCall& softmax) {
  const Stacks& stacks = profile.stacks;
  for (std::optional<Maker> maker = softmax.maker; maker && maker->place.span != kNoParent;
       maker->place.span = maker->span().parent) {
    if (profile.names[maker->span().name].text == "aten::scaled_dot_product_attention")
      return "scaled_dot_product_attention fell back to its math backend here. Call it once under "
             "sdpa_kernel(SDPBackend.EFFICIENT_ATTENTION) to see why, and change that argument.";
  }
  const Origin origin = softmax.maker ? softmax.maker->origin() : Origin();
  if (origin.module != ModuleIndex::kNone && stacks[origin.module].type == "MultiheadAttention")
    return "Pass need_weights=False to MultiheadAttention, so that it uses a fused kernel.";
  if (stacks[stacks.users_frame(origin.stack)].package == "transformers")
    return "Load the model with attn_implementation=\"sdpa\", and do not ask for output_attentions.";
  return "Replace the two products, the mask and the softmax with F.scaled_dot_product_attention(q, k, v), "
         "with "
         "is_causal=True for a causal mask.";
}

}  // namespace

Findings find(const RuleContext& context) {
  const std::set<Scores> scores = find_scores(context);
  if (scores.empty()) return {};
  const CallIndices calls = calls_that(
      context, [&](const DeviceCall& call) { return touches_scores(context.profile, call, scores); });
  CallIndices passes;
  CallIndices softmaxes;
  for (const size_t i : calls) {
    const DeviceCall& call = *context.replay.calls()[i];
    if (call.kind != WorkKind::kProduct) passes.push_back(i);
    if (call.pass == PassKind::kSoftmax) softmaxes.push_back(i);
  }

  Finding finding;
  predict(
      context,
      [calls, on_host = host_time_of(context.replay, passes)](Scenario& scenario) {
        fuse(scenario, calls, on_host);
      },
      kMinShare, finding);
  const DeviceCall& softmax = point_at_line(context, softmaxes, finding);
  finding.title = fmt::format("Attention writes its scores to memory and reads them back, which takes {}.",
                              context.readable_part(time_per_step(context, calls)));
  add_evidence(finding, "The softmax{} is over {} scores.", places::at(finding.line),
               readable_name(
                   fmt::format("{}", fmt::join(tensors_of(context.profile, softmax).front()->sizes, " x "))));
  add_evidence(finding, "{} over the scores take {}. A fused kernel needs none of them.",
               counted(count_per_step(context, passes.size()), "elementwise kernel"),
               readable_time(time_per_step(context, passes)));
  finding.fix = fix_for(context.profile, softmax) + " The results differ by rounding.";
  return {finding};
}

}  // namespace torchprof::rules::unfused_attention

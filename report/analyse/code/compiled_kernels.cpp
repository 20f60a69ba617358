#include "report/analyse/code/compiled_kernels.h"

#include <set>

#include "report/attribute/gpu_steps.h"
#include "report/io/readable.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr size_t kMaxCompiledKernels = 300;
constexpr size_t kMaxListed = 64;  // lines, and modules

// A kernel's name joins its operators with underscores, so those that contain one must be known.
constexpr auto kLongNames = std::to_array<std::string_view>({
    "native_layer_norm",
    "native_group_norm",
    "native_dropout",
    "_native_batch_norm_legit_no_training",
    "_native_batch_norm_legit_functional",
    "_native_batch_norm_legit",
    "native_batch_norm",
    "_fused_rms_norm",
    "_log_softmax",
    "_softmax",
    "_safe_softmax",
    "_to_copy",
    "_unsafe_view",
    "_unsafe_index",
    "nll_loss",
    "mse_loss",
    "embedding_dense",
    "scalar_tensor",
    "masked_fill",
    "index_put",
    "index_select",
    "index_add",
    "slice_scatter",
    "select_scatter",
    "leaky_relu",
    "clamp_min",
    "clamp_max",
    "max_pool2d_with_indices",
    "avg_pool2d",
    "constant_pad_nd",
    "split_with_sizes",
    "zeros_like",
    "ones_like",
    "full_like",
    "new_zeros",
    "new_ones",
    "new_full",
    "lift_fresh",
    "logical_not",
    "bitwise_and",
    "bitwise_or",
    "bitwise_not",
    "var_mean",
    "_scaled_dot_product_flash_attention_for_cpu",
    "_scaled_dot_product_flash_attention",
    "_scaled_dot_product_efficient_attention",
    "_scaled_dot_product_cudnn_attention",
});

// For "cpp_fused_add_native_layer_norm_3", returns "aten.add" and "aten.native_layer_norm".
std::vector<std::string> operators_in_name(std::string_view name) {
  constexpr std::string_view kBefore = "_fused_";
  if (name.find(kBefore) == std::string_view::npos) return {};
  std::string_view rest = name.substr(name.find(kBefore) + kBefore.size());
  std::vector<std::string> operators;
  while (rest.find('_', 1) != std::string_view::npos) {
    const auto* known = std::ranges::find_if(
        kLongNames, [&](std::string_view each) { return rest.starts_with(std::string(each) + "_"); });
    const std::string word(known != kLongNames.end() ? *known : rest.substr(0, rest.find('_', 1)));
    rest.remove_prefix(word.size() + 1);
    if (!operators.empty() && (word == "backward" || word == "forward" || word == "data")) {
      operators.back() += "_" + word;
    } else {
      operators.push_back("aten." + word);
    }
  }
  return operators;
}

template <typename Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (items.size() < kMaxListed && std::ranges::count(items, item) == 0) items.push_back(item);
}

class KernelTotaller {
 public:
  explicit KernelTotaller(const Profile& profile) : profile_(profile) {}

  void add(const Process& process, const Maker& maker, Nanos time, bool on_gpu, bool in_steps) {
    const Span& span = maker.span();
    const auto [entry, added] = rows_.try_emplace({span.name, span.inputs});
    CompiledKernel& row = entry->second;
    if (added) {
      const std::string& name = profile_.names[span.name].text;
      const Inputs& inputs = profile_.inputs[span.inputs];
      row = {.name = short_name(name),
             .shapes = describe_inputs(inputs),
             .on_gpu = on_gpu,
             .bytes = bytes_of_tensors(inputs),
             .operators = operators_in_name(short_name(name))};
    }
    ++row.count;
    row.total += time;
    if (in_steps) row.total_in_steps += time;
    if (!described_.emplace(&row, span.stack).second) return;
    const auto fused = process.fused_work.find(span.stack);
    if (fused == process.fused_work.end()) return add_origin(maker.origin().stack, row);
    if (!fused->second.operators.empty()) row.operators = fused->second.operators;
    for (const StackIndex origin : fused->second.origins) add_origin(origin, row);
  }

  std::vector<CompiledKernel> finish() {
    std::vector<CompiledKernel> rows = values_of(rows_);
    keep_largest(rows, kMaxCompiledKernels,
                 [](const CompiledKernel& row) { return std::pair(row.total_in_steps, row.total); });
    return rows;
  }

 private:
  void add_origin(StackIndex stack, CompiledKernel& row) const {
    const Stacks& stacks = profile_.stacks;
    if (const std::optional<Frame> line = stacks.users_line(stack)) add_once(row.lines, *line);
    if (stacks.module(stack) != ModuleIndex::kNone)
      add_once(row.modules, stacks[stacks.module(stack)].label());
  }

  const Profile& profile_;
  std::map<std::pair<NameIndex, InputsIndex>, CompiledKernel> rows_;
  std::set<std::pair<const CompiledKernel*, StackIndex>> described_;
};

}  // namespace

std::vector<CompiledKernel> total_compiled_kernels(const Profile& profile, const Attribution& attribution,
                                                   const IntervalSet& typical_steps) {
  if (std::ranges::none_of(profile.names, is_compiled_kernel, &Name::text)) return {};
  NameCache is_compiled(profile.names, is_compiled_kernel);
  const GpuSteps gpu_steps(profile, typical_steps);
  KernelTotaller totaller(profile);
  for (const ProcessAttribution& source : attribution) {
    const Process& process = source.process();
    for (const PlacedEvent& placed : source.events()) {
      const std::optional<Maker> maker = source.maker_of(placed);
      if (maker && placed.event->kind == DeviceEventKind::kKernel && is_compiled[maker->span().name])
        totaller.add(process, *maker, placed.event->length(), true, gpu_steps.is_typical(placed.step));
    }
    for (uint32_t track = 0; track < process.tracks.size(); ++track) {
      for (uint32_t i = 0; i < process.tracks[track].spans.size(); ++i) {
        const Span& span = process.span({track, i});
        if (is_compiled[span.name] && profile.names[span.name].text.starts_with("cpp_") && !span.unfinished &&
            !span.cut)
          totaller.add(process, {&source, {track, i}}, span.length(), false,
                       begins_in(process.own_part_of(typical_steps), span));
      }
    }
  }
  return totaller.finish();
}

}  // namespace torchprof

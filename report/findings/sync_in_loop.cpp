// The loop reads values back from the device, so the host cannot queue work ahead.
#include <fmt/format.h>

#include "report/findings/evidence/host_lead.h"
#include "report/findings/rules.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

constexpr double kMinShare = 0.05;
constexpr double kMinCallsPerStep = 0.5;
// Without GPU data a read costs next to nothing, so only the habit of one in every layer is worth a word.
constexpr double kMinCallsPerStepInLayers = 4;
constexpr size_t kMaxLines = 3;

// Each needs a tensor's values on the host: for its result, or to know the size of that.
constexpr auto kReads = std::to_array<std::string_view>(
    {"aten::item", "aten::is_nonzero", "aten::equal", "aten::allclose", "aten::nonzero",
     "aten::masked_select", "aten::_unique2", "aten::unique_dim", "aten::unique_consecutive"});
// A coin that is tossed to skip a layer stays on the host, wherever the model is.
constexpr auto kDraws = std::to_array<std::string_view>({"aten::rand", "aten::randint", "aten::uniform_"});
constexpr int kCallsAfterDraw = 2;

constexpr std::string_view kFix =
    "Keep the value in a tensor, and read it once in many steps. In place of a branch on a value, nonzero or "
    "indexing by a mask, use torch.where or masked_fill.";

Findings on_gpu(const RuleContext& context) {
  const ProcessAttribution& source = context.attribution.front();
  const Process& process = source.process();
  std::vector<BlamedCall> calls;
  for (const HoldingCall& holding : holding_calls(context)) {
    const PlacedCall& placed = *holding.placed;
    if (!holding.waits || holding.uploads || !begins_in(context.typical, *placed.call)) continue;
    BlamedCall call{*placed.call, placed.owner, placed.call->name, placed.call->tid};
    call.is_explicit_sync = placed.call->effect == CallEffect::kSync;
    if (placed.owner && context.profile.names[process.span(*placed.owner).name].kind == SpanKind::kOperator) {
      call.place = programs_call(source, *placed.owner);
      const Span& span = process.span(*call.place);
      call.name = span.name;
      call.is_explicit_sync = false;
      // A copy and the wait that follows it are one read.
      if (!calls.empty() && calls.back().tid == call.tid && calls.back().start >= span.start &&
          calls.back().name == call.name && process.span(*placed.owner).start <= calls.back().start) {
        calls.back().end = std::max(calls.back().end, call.end);
        continue;
      }
    }
    // Nor are a runtime call and the driver's inside it two.
    if (calls.empty() || calls.back().end <= call.start) calls.push_back(call);
  }
  charge_idle_time(context, calls);
  const std::vector<BlamedLine> lines = repeated_lines(context, calls, kMinCallsPerStep);
  const Nanos whole = total_length(context.typical);
  if (share_of(cost_of(lines), whole) < kMinShare) return {};

  Finding finding = blame_lines(context, lines);
  finding.title = fmt::format("The host waits for the GPU {}, which then leaves the GPU idle for {} ({}).",
                              readable_rate(context, calls_of(lines)), readable_cost(context, cost_of(lines)),
                              readable_share(cost_of(lines), whole));
  for (size_t i = 0; i < std::min(lines.size(), kMaxLines); ++i) {
    const BlamedLine& line = lines[i];
    finding.evidence.push_back(
        fmt::format("{} waits {}, for {}, and causes {} of idle time.", readable_call(line.name, line.frame),
                    readable_rate(context, line.calls.size()),
                    readable_cost(context, total_length(unite({line.calls.begin(), line.calls.end()}))),
                    readable_cost(context, line.cost)));
  }
  finding.evidence.emplace_back("Waiting while the GPU works is no loss, so only the idle time is counted.");
  finding.fix =
      lines.front().calls.front().is_explicit_sync
          ? "Take the explicit synchronize() out of the loop. To time GPU work, use torch.cuda.Event."
          : kFix;
  return {finding};
}

bool is_on_device(const Inputs& inputs) {
  return std::ranges::any_of(inputs, [](const Input& input) {
    return std::ranges::any_of(input.tensors, [](const TensorShape& tensor) {
      return tensor.device.is_known() && !tensor.device.is_cpu() && !tensor.device.is_meta();
    });
  });
}

// PyTorch's own Python reads counters that it keeps on the host. These files only pass the user's call on.
bool is_users_call(const Stacks& stacks, StackIndex stack) {
  const Frame& frame = stacks[stacks[stack].frame];
  return frame.users || !frame.file.ends_with(".py") || frame.file.ends_with("torch/_tensor.py") ||
         frame.file.ends_with("torch/functional.py");
}

std::vector<BlamedCall> reads_in_layers(const RuleContext& context, bool only_on_device) {
  const Profile& profile = context.profile;
  const ProcessAttribution& source = context.attribution.front();
  enum class Sort : uint8_t { kOther, kRead, kNonzero, kDraw };
  PerName<Sort> sorts(profile.names);
  for (uint32_t i = 0; i < profile.names.size(); ++i) {
    const std::string_view name = profile.names[NameIndex{i}].text;
    sorts[NameIndex{i}] = name == "aten::nonzero"                 ? Sort::kNonzero
                          : std::ranges::count(kReads, name) != 0 ? Sort::kRead
                          : std::ranges::count(kDraws, name) != 0 ? Sort::kDraw
                                                                  : Sort::kOther;
  }
  std::vector<BlamedCall> calls;
  for (uint32_t track = 0; track < profile.main().tracks.size(); ++track) {
    const Track& thread = profile.main().tracks[track];
    int64_t since_draw = kCallsAfterDraw;
    for (uint32_t i = 0; i < thread.spans.size(); ++i) {
      const Span& span = thread.spans[i];
      const Origin& origin = source.origin({track, i});
      const Sort sort = sorts[span.name];
      if (origin.outermost) since_draw = sort == Sort::kDraw ? 0 : since_draw + 1;
      // Inside an operator, an item is mostly of a number that was passed to it; a nonzero is a mask's.
      if (sort != Sort::kNonzero && (sort != Sort::kRead || !origin.outermost)) continue;
      if (origin.module == ModuleIndex::kNone || origin.backward || since_draw <= kCallsAfterDraw ||
          !begins_in(context.typical, span) || !is_users_call(profile.stacks, origin.stack) ||
          (only_on_device && !is_on_device(profile.inputs[span.inputs])))
        continue;
      if (!calls.empty() && calls.back().tid == thread.tid && span.start < calls.back().end) continue;
      const SpanPlace place = programs_call(source, {track, i});
      calls.push_back({span, place, profile.main().span(place).name, thread.tid, span.length()});
    }
  }
  return calls;
}

Findings without_gpu_data(const RuleContext& context) {
  bool has_device = false;
  for (uint32_t i = 1; i < context.profile.inputs.size() && !has_device; ++i)
    has_device = is_on_device(context.profile.inputs[InputsIndex{i}]);
  const std::vector<BlamedLine> lines =
      repeated_lines(context, reads_in_layers(context, has_device), kMinCallsPerStepInLayers);
  if (lines.empty()) return {};

  Finding finding = blame_lines(context, lines);
  finding.title =
      fmt::format("The model's layers read a tensor's values {}", readable_rate(context, calls_of(lines)));
  for (size_t i = 0; i < std::min(lines.size(), kMaxLines); ++i) {
    finding.evidence.push_back(
        fmt::format("{} reads {}, which takes {}.", readable_call(lines[i].name, lines[i].frame),
                    readable_rate(context, lines[i].calls.size()), readable_cost(context, lines[i].cost)));
  }
  if (has_device) {
    finding.title += ", and each read waits for the device.";
    finding.evidence.emplace_back(
        "The device's activity was not recorded, so the idle time that follows is unknown.");
    finding.recoverable = finding.recoverable_per_step = std::nullopt;
  } else {
    finding.title += fmt::format(", which costs {} on this CPU and would stall a GPU each time.",
                                 readable_cost(context, cost_of(lines)));
    finding.evidence.push_back(fmt::format(
        "Here that is {:.1f}% of the time, and the estimate is no more. On a GPU each read would wait "
        "for all queued work, and the GPU would then idle until the next launch.",
        100 * share_of(cost_of(lines), total_length(context.typical))));
  }
  finding.fix = kFix;
  return {finding};
}

}  // namespace

Findings find_sync_in_loop(const RuleContext& context) {
  return drives_gpu(context) ? on_gpu(where_gpu_is_known(context)) : without_gpu_data(context);
}

}  // namespace torchprof

// Finds a loop that reads values back from the GPU, which stops the host from queuing work ahead.
#include "report/findings/evidence/blocking_calls.h"
#include "report/findings/evidence/device_evidence.h"
#include "report/findings/rules.h"

namespace torchprof::rules::sync_in_loop {
namespace {

constexpr double kMinShare = 0.03;
constexpr double kMinCallsPerStep = 0.5;
// Without GPU data a read appears almost free, so only repeated reads inside layers are reported.
constexpr double kMinCallsPerStepInLayers = 4;
constexpr size_t kMaxLines = 3;

// These operators need a tensor's values on the host, either as their result or to size it.
constexpr auto kReads = std::to_array<std::string_view>(
    {"aten::item", "aten::is_nonzero", "aten::equal", "aten::allclose", "aten::nonzero",
     "aten::masked_select", "aten::_unique2", "aten::unique_dim", "aten::unique_consecutive"});
// A random number that decides whether to skip a layer stays on the host, so reading it is no sync.
constexpr auto kRandomOps =
    std::to_array<std::string_view>({"aten::rand", "aten::randint", "aten::uniform_"});
constexpr int kCallsAfterDraw = 2;

constexpr std::string_view kFix =
    "Keep the value in a tensor, and read it only once every several steps. Use torch.where or masked_fill "
    "instead of branching on a value, calling nonzero or indexing with a mask.";

Edit stop_waiting(IntervalSet calls) {
  return [calls = std::move(calls)](Scenario& scenario) { scenario.drop_waits(calls); };
}

Edit stop_reading(IntervalSet calls) {
  return [calls = std::move(calls)](Scenario& scenario) { scenario.scale_host(calls, 0); };
}

Findings on_gpu(const RuleContext& context) {
  const ProcessAttribution& source = context.attribution.front();
  const Process& process = source.process();
  std::vector<BlamedCall> calls;
  for (const BlockingCall& blocking : blocking_calls(context)) {
    const PlacedCall& placed = *blocking.placed;
    if (!blocking.waits || blocking.uploads || !begins_in(context.typical, *placed.call)) continue;
    BlamedCall call{*placed.call, placed.owner, placed.call->name, placed.call->tid};
    call.is_explicit_sync = placed.call->effect == CallEffect::kSync;
    if (placed.owner && context.profile.names[process.span(*placed.owner).name].kind == SpanKind::kOperator) {
      call.place = source.outermost_call(*placed.owner);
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
    // A runtime call and the driver call inside it also count as one read.
    if (calls.empty() || calls.back().end <= call.start) calls.push_back(call);
  }
  std::vector<BlamedLine> lines = repeated_lines(context, calls, kMinCallsPerStep);
  if (lines.empty()) return {};

  Finding finding = blame_lines(context, lines, stop_waiting, kMinShare + share_in_graph_launches(context));
  finding.title = fmt::format("The host waits for the GPU {}, which then leaves the GPU idle for {}.",
                              readable_rate(context, calls_of(lines)), readable_gain(context, finding));
  for (const BlamedLine& line : first_n(lines, kMaxLines)) {
    add_evidence(finding, "{} waits {}, for {}, and leaves the GPU idle for {}.",
                 readable_call(line.name, line.frame), readable_rate(context, line.calls.size()),
                 readable_cost(context, total_length(unite({line.calls.begin(), line.calls.end()}))),
                 readable_cost(context, line.cost));
  }
  add_evidence(finding, "Only the GPU's idle time counts: waiting for a busy GPU costs nothing.");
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

// PyTorch's own Python code reads counters that live on the host. These two files only forward user calls.
bool is_users_call(const Stacks& stacks, StackIndex stack) {
  const Frame& frame = stacks[stacks[stack].frame];
  return frame.users || !frame.file.ends_with(".py") || frame.file.ends_with("torch/_tensor.py") ||
         frame.file.ends_with("torch/functional.py");
}

std::vector<BlamedCall> reads_in_layers(const RuleContext& context, bool only_on_device) {
  const Profile& profile = context.profile;
  const ProcessAttribution& source = context.attribution.front();
  enum class Category : uint8_t { kOther, kRead, kNonzero, kDraw };
  NameCache categories(profile.names, [](std::string_view name) {
    if (name == "aten::nonzero") return Category::kNonzero;
    if (std::ranges::count(kReads, name) != 0) return Category::kRead;
    return std::ranges::count(kRandomOps, name) != 0 ? Category::kDraw : Category::kOther;
  });
  std::vector<BlamedCall> calls;
  for (uint32_t track = 0; track < profile.main().tracks.size(); ++track) {
    const Track& thread = profile.main().tracks[track];
    int64_t since_draw = kCallsAfterDraw;
    for (uint32_t i = 0; i < thread.spans.size(); ++i) {
      const Span& span = thread.spans[i];
      const Origin& origin = source.origin({track, i});
      const Category category = categories[span.name];
      if (origin.outermost) since_draw = category == Category::kDraw ? 0 : since_draw + 1;
      // Inside an operator, aten::item usually reads a scalar argument, but aten::nonzero reads a real mask.
      if (category != Category::kNonzero && (category != Category::kRead || !origin.outermost)) continue;
      if (origin.module == ModuleIndex::kNone || origin.backward || since_draw <= kCallsAfterDraw ||
          !begins_in(context.typical, span) || !is_users_call(profile.stacks, origin.stack) ||
          (only_on_device && !is_on_device(profile.inputs[span.inputs])))
        continue;
      if (!calls.empty() && calls.back().tid == thread.tid && span.start < calls.back().end) continue;
      const SpanPlace place = source.outermost_call({track, i});
      calls.push_back({span, place, profile.main().span(place).name, thread.tid});
    }
  }
  return calls;
}

Findings without_gpu_data(const RuleContext& context) {
  bool has_device = false;
  for (uint32_t i = 1; i < context.profile.inputs.size() && !has_device; ++i)
    has_device = is_on_device(context.profile.inputs[InputsIndex{i}]);
  std::vector<BlamedLine> lines =
      repeated_lines(context, reads_in_layers(context, has_device), kMinCallsPerStepInLayers);
  if (lines.empty()) return {};

  Finding finding = blame_lines(context, lines, stop_reading, 0);
  const Nanos cost = sum_of(lines, &BlamedLine::cost);
  finding.title =
      fmt::format("The model's layers read a tensor's values {}", readable_rate(context, calls_of(lines)));
  for (const BlamedLine& line : first_n(lines, kMaxLines)) {
    add_evidence(finding, "{} reads a value {}, which takes {}.", readable_call(line.name, line.frame),
                 readable_rate(context, line.calls.size()), readable_cost(context, line.cost));
  }
  if (has_device) {
    finding.title += ", and each read waits for the device.";
    add_evidence(finding,
                 "The device's activity was not recorded, so the idle time that follows is unknown.");
    finding.recoverable = finding.recoverable_per_step = std::nullopt;
    finding.step_share = std::nullopt;
    finding.edit = nullptr;
  } else {
    finding.title += fmt::format(", which costs {} on this CPU and would stall a GPU each time.",
                                 readable_cost(context, cost));
    add_evidence(
        finding,
        "In this run the reads take {:.1f}% of the time, and the estimate covers only that. On a GPU each "
        "read would wait for all queued work, and the GPU would then idle until the next launch.",
        100 * share_of(cost, context.whole()));
  }
  finding.fix = kFix;
  return {finding};
}

}  // namespace

Findings find(const RuleContext& context) {
  return drives_gpu(context) ? on_gpu(with_gpu_data_only(context)) : without_gpu_data(context);
}

}  // namespace torchprof::rules::sync_in_loop

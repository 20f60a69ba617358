// Finds chains of elementwise operators that each pass over the same tensors, and that torch.compile would
// fuse.
#include <algorithm>

#include "report/findings/evidence/kernel_times.h"
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::unfused_elementwise {
namespace {

constexpr double kMinShare = 0.1;

constexpr std::chrono::microseconds kMaxPythonBetweenOperators(500);

using Chain = CallIndices;

double largest_operand(const Profile& profile, const DeviceCall& call) {
  double largest = 0;
  for (const TensorShape* tensor : tensors_of(profile, call)) {
    double elements = 1;
    for (const int64_t size : tensor->sizes) elements *= static_cast<double>(size);
    largest = std::max(largest, elements);
  }
  return largest;
}

bool can_fuse(const DeviceCall& call) {
  return call.kind == WorkKind::kElementwise && call.bytes > 0 && call.pass != PassKind::kGenerated &&
         call.peaks->bytes > 0;
}

// A chain is the calls on tensors of one size, between two calls that cannot be fused.
std::vector<Chain> find_chains(const RuleContext& context) {
  std::vector<Chain> chains;
  std::map<double, Chain> open;
  const auto close = [&] {
    for (auto& [elements, chain] : std::exchange(open, {})) {
      if (chain.size() > 1) chains.push_back(std::move(chain));
    }
  };
  const Step* step = nullptr;
  for (size_t i = 0; i < context.replay.calls().size(); ++i) {
    const DeviceCall& call = *context.replay.calls()[i];
    if (std::exchange(step, call.first().step) != call.first().step || call.kind != WorkKind::kElementwise)
      close();
    if (can_fuse(call)) open[largest_operand(context.profile, call)].push_back(i);
  }
  close();
  return chains;
}

// The fused kernel moves the bytes of the chain's largest call, and those that the others do not share with
// it.
void fuse(Scenario& scenario, const Chain& chain) {
  EditedCall* kept = nullptr;
  Nanos before{};
  double all_bytes = 0;
  double most_bytes = 0;
  for (const size_t i : chain) {
    EditedCall& call = scenario.calls()[i];
    if (call.is_fused || call.time == Nanos()) continue;
    if (kept == nullptr) kept = &call;
    before += std::exchange(call.time, {});
    all_bytes += call.bytes;
    most_bytes = std::max(most_bytes, call.bytes);
  }
  if (kept == nullptr) return;
  const double bytes = most_bytes + scenario.pick(0.6, 0.25, 0.1) * (all_bytes - most_bytes);
  // Batch norm needs its statistics before it can write, so even a fused one reads its input twice.
  const bool has_batch_norm = std::ranges::any_of(
      chain, [&](size_t i) { return scenario.calls()[i].recorded->pass == PassKind::kBatchNorm; });
  const Nanos fused =
      time_to_move(*kept->recorded, bytes, scenario.pick(0.6, 0.8, 0.9) / (has_batch_norm ? 2 : 1));
  kept->time = std::min<Nanos>(before, fused + kShortestKernel);
}

// Compiled code also skips the Python between a model's operators.
IntervalSet python_in_models(const Replay& replay) {
  const std::vector<Task>& tasks = replay.graph().tasks;
  const auto is_in_model = [&](size_t task) {
    const std::optional<SpanPlace> place = replay.source_of(task).place;
    return place && replay.source().origin(*place).module != ModuleIndex::kNone;
  };
  std::vector<Interval> time;
  for (size_t i = 1; i + 1 < tasks.size(); ++i) {
    if (tasks[i].kind == TaskKind::kOutsideOperators &&
        tasks[i].recorded.length() < kMaxPythonBetweenOperators && is_in_model(i - 1) && is_in_model(i + 1))
      time.push_back(tasks[i].recorded);
  }
  return time;
}

}  // namespace

Findings find(const RuleContext& context) {
  const std::vector<Chain> chains = find_chains(context);
  CallIndices calls;
  CallIndices fused_away;
  for (const Chain& chain : chains) {
    calls.insert(calls.end(), chain.begin(), chain.end());
    fused_away.insert(fused_away.end(), chain.begin() + 1, chain.end());
  }
  if (calls.empty()) return {};
  std::ranges::sort(fused_away);

  Finding finding;
  const Edit fix = [chains, on_host = unite(host_time_of(context.replay, fused_away),
                                            python_in_models(context.replay))](Scenario& scenario) {
    scenario.scale_host(on_host, scenario.pick(0.5, 0, 0));
    for (const Chain& chain : chains) fuse(scenario, chain);
  };
  predict(context, fix, kMinShare, finding);
  const DeviceCall& call = point_at_line(context, calls, finding);
  finding.title = fmt::format("{} run one after another on the same tensors, for {}.",
                              counted(count_per_step(context, calls.size()), "elementwise kernel"),
                              context.readable_part(time_per_step(context, calls)));
  add_evidence(
      finding,
      "Each of them reads its tensors from memory and writes them back. Fused, they would be about {}.",
      counted(count_per_step(context, chains.size()), "kernel"));
  if (finding.line)
    add_evidence(finding, "The code{} launches the largest part of this work.", places::at(finding.line));
  point_at_model(context, call, finding);
  const bool is_compiled = !context.rank.compiled_kernels.empty() || context.rank.compiling.totals.count > 0;
  finding.fix =
      std::string(is_compiled ? "These operators run outside the compiled code. Put them inside the function "
                                "that torch.compile is given."
                              : "Compile the model and its loss with model = torch.compile(model).") +
      " The results differ by rounding.";
  return {finding};
}

}  // namespace torchprof::rules::unfused_elementwise

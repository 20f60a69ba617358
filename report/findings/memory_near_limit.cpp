// An allocation failed, or tensors nearly filled a device.
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof {
namespace {

// Of allocated memory. The allocator's cache may fill a device, and is given back when it is needed.
constexpr double kMinShare = 0.9;
constexpr size_t kMaxLines = 3;

constexpr std::string_view kUseLess =
    "Use a smaller batch with gradient accumulation, activation checkpointing or mixed precision, and "
    "torch.no_grad() where no gradient is needed.";

std::string readable(int64_t bytes) { return readable_bytes(static_cast<double>(bytes)); }

std::string in_step(const MemoryInstant& instant) {
  return instant.step ? fmt::format(" in step {}", *instant.step) : "";
}

void add_holders(const MemoryInstant& instant, Finding& finding) {
  const std::vector<MemoryHolder>& rows = instant.lines.rows;
  for (size_t i = 0; i < std::min(rows.size(), kMaxLines); ++i) {
    finding.evidence.push_back(
        fmt::format("Tensors made {} held {}.", places::made(rows[i]), readable(rows[i].bytes)));
    if (!finding.line) finding.line = places::line_of(rows[i]);
  }
  if (instant.unattributed * 2 > instant.allocated)
    finding.evidence.push_back(
        fmt::format("Where {} was allocated is not known.", readable(instant.unattributed)));
  finding.step = instant.step;
}

Finding ran_out(const RuleContext& context, const DeviceMemoryFigures& memory) {
  const MemoryFailure& failure = memory.failures.back();
  const int64_t size = places::device_size(context.profile, memory);
  const bool is_main = memory.pid == context.profile.main().pid;
  Finding finding{.line = places::line_of(failure.source)};
  finding.title = fmt::format("{} ran out of memory on {}{}, asking for {} with {} in use{}.",
                              is_main ? "The job" : fmt::format("Helper process {}", memory.pid),
                              memory.device.name(), in_step(failure), readable(failure.requested),
                              readable(failure.allocated), size > 0 ? " of " + readable(size) : "");
  finding.evidence.push_back(fmt::format("The request was made {}.", places::made(failure.source)));
  if (memory.failure_count > 1)
    finding.evidence.push_back(fmt::format("It was the last of {} that failed.", memory.failure_count));
  add_holders(failure, finding);
  const int64_t cached = failure.reserved.value_or(0) - failure.allocated;
  if (cached >= failure.requested) {
    finding.evidence.push_back(
        fmt::format("The allocator had {} free in its cache, but not in one piece.", readable(cached)));
    finding.fix = fmt::format(
        "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True against fragmentation. {}", kUseLess);
  } else if (failure.requested > std::max(size, failure.allocated)) {
    finding.fix =
        "This one request is larger than all that was in use: check its shape, or work on it in parts.";
  } else {
    finding.fix = kUseLess;
  }
  return finding;
}

}  // namespace

Findings find_memory_near_limit(const RuleContext& context) {
  Findings findings;
  for (const DeviceMemoryFigures& memory : context.rank.memory.main) {
    if (!memory.failures.empty()) {
      findings.push_back(ran_out(context, memory));
      continue;
    }
    const int64_t size = places::device_size(context.profile, memory);
    const double share =
        size > 0 ? static_cast<double>(memory.peak.allocated) / static_cast<double>(size) : 0;
    if (share < kMinShare) continue;
    Finding& finding = findings.emplace_back();
    finding.title =
        fmt::format("Tensors filled {:.0f}% of {}{}: {} of {}.", 100 * share, memory.device.name(),
                    in_step(memory.peak), readable(memory.peak.allocated), readable(size));
    add_holders(memory.peak, finding);
    finding.fix = fmt::format("A slightly larger input may run out of memory. {}", kUseLess);
  }
  // Workers fail alike, so one stands for all.
  const std::vector<DeviceMemoryFigures>& helpers = context.rank.memory.helpers;
  if (!helpers.empty() && !helpers.front().failures.empty())
    findings.push_back(ran_out(context, helpers.front()));
  return findings;
}

}  // namespace torchprof

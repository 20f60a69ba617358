// Finds a failed allocation, or a device that tensors nearly filled.
#include "report/findings/evidence/places.h"
#include "report/findings/rules.h"

namespace torchprof::rules::memory_near_limit {
namespace {

// Applies to allocated memory. The allocator's cache may fill a device, but is released on demand.
constexpr double kMinShare = 0.9;
constexpr size_t kMaxLines = 3;

constexpr std::string_view kReduceMemoryFix =
    "Use a smaller batch with gradient accumulation, activation checkpointing or mixed precision, and "
    "torch.no_grad() where no gradient is needed.";

std::string in_step(const MemoryInstant& instant) {
  return instant.step ? fmt::format(" in step {}", *instant.step) : "";
}

void add_holders(const MemoryInstant& instant, Finding& finding) {
  for (const MemoryHolder& row : first_n(instant.lines.rows, kMaxLines)) {
    add_evidence(finding, "Tensors allocated {} held {}.", places::allocation_site(row),
                 readable_size(row.bytes));
    if (!finding.line) finding.line = places::line_of(row);
  }
  if (instant.unattributed * 2 > instant.allocated)
    add_evidence(finding, "The origin of {} is unknown.", readable_size(instant.unattributed));
  finding.step = instant.step;
}

Finding describe_failure(const RuleContext& context, const DeviceMemoryFigures& memory) {
  const MemoryFailure& failure = memory.failures.back();
  const int64_t size = places::device_size(context.profile, memory);
  const bool is_main = memory.pid == context.profile.main().pid;
  Finding finding{.line = places::line_of(failure.source)};
  finding.title = fmt::format("{} ran out of memory on {}{}, asking for {} with {} in use{}.",
                              is_main ? "The job" : fmt::format("Helper process {}", memory.pid),
                              memory.device.name(), in_step(failure), readable_size(failure.requested),
                              readable_size(failure.allocated), size > 0 ? " of " + readable_size(size) : "");
  add_evidence(finding, "The memory was requested {}.", places::allocation_site(failure.source));
  if (memory.failure_count > 1)
    add_evidence(finding, "This was the last of {} failed allocations.", memory.failure_count);
  add_holders(failure, finding);
  const int64_t cached = failure.reserved.value_or(0) - failure.allocated;
  if (cached >= failure.requested) {
    add_evidence(finding, "The allocator had {} free in its cache, but not in one block.",
                 readable_size(cached));
    finding.fix = fmt::format(
        "Set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True to reduce fragmentation. {}", kReduceMemoryFix);
  } else if (failure.requested > std::max(size, failure.allocated)) {
    finding.fix =
        "The request alone exceeds all memory in use. Check the tensor's shape, or process it in chunks.";
  } else {
    finding.fix = kReduceMemoryFix;
  }
  return finding;
}

}  // namespace

Findings find(const RuleContext& context) {
  Findings findings;
  for (const DeviceMemoryFigures& memory : context.rank.memory.main) {
    if (!memory.failures.empty()) {
      findings.push_back(describe_failure(context, memory));
      continue;
    }
    const int64_t size = places::device_size(context.profile, memory);
    const double share =
        size > 0 ? static_cast<double>(memory.peak.allocated) / static_cast<double>(size) : 0;
    if (share < kMinShare) continue;
    Finding& finding = findings.emplace_back();
    finding.title =
        fmt::format("Tensors filled {:.0f}% of {}{}: {} of {}.", 100 * share, memory.device.name(),
                    in_step(memory.peak), readable_size(memory.peak.allocated), readable_size(size));
    add_holders(memory.peak, finding);
    finding.fix = fmt::format("A slightly larger input may run out of memory. {}", kReduceMemoryFix);
  }
  // Workers tend to fail in the same way, so only the first is reported.
  const std::vector<DeviceMemoryFigures>& helpers = context.rank.memory.helpers;
  if (!helpers.empty() && !helpers.front().failures.empty())
    findings.push_back(describe_failure(context, helpers.front()));
  return findings;
}

}  // namespace torchprof::rules::memory_near_limit

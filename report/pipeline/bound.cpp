#include "report/pipeline/bound.h"

#include <fmt/format.h>

#include "report/io/readable.h"
#include "report/model/kernel_names.h"

namespace torchprof {
namespace {

constexpr double kMinGpuShare = 0.7;
constexpr std::chrono::milliseconds kMinSampledTime(300);

std::string largest_kernel(const RankSummary& rank) {
  const auto time = [&](const WorkTotals& row) {
    return rank.typical_gpu_steps > 0 ? row.total_in_steps : row.total;
  };
  const auto kernel = std::ranges::max_element(rank.kernels, {}, time);
  if (kernel == rank.kernels.end()) return {};
  return fmt::format(" {} takes {} of the kernels' time.", readable_name(short_kernel_name(kernel->name)),
                     readable_share(time(*kernel), sum_of(rank.kernels, time)));
}

std::string largest_operator(const RankSummary& rank) {
  const auto time = [&](const OperatorTotals& row) {
    return row.name.kind != SpanKind::kOperator ? Nanos()
           : rank.typical_steps() > 0           ? row.self_in_steps
                                                : row.self;
  };
  const auto row = std::ranges::max_element(rank.operators, {}, time);
  if (row == rank.operators.end() || time(*row) <= Nanos()) return {};
  return fmt::format(" {} takes {} of the operators' time.", readable_name(row->name.text),
                     readable_share(time(*row), sum_of(rank.operators, time)));
}

std::string bound_on_gpu(const RankSummary& rank) {
  const auto times_of = [](const DeviceFigures& device) { return device.step_times.value_or(device.times); };
  const DeviceFigures& device = *std::ranges::max_element(
      rank.devices, {}, [&](const DeviceFigures& each) { return times_of(each).busy; });
  const Breakdown times = times_of(device);
  const std::string_view whole = device.step_times ? "a step" : "the recorded time";
  if (times.exposed_communication * 2 > times.span())
    return fmt::format("Communication bounds the job: it takes {} of {}.",
                       readable_share(times.exposed_communication, times.span()), whole);
  const std::string busy =
      fmt::format("is busy for {} of {}.", readable_share(times.busy, times.span()), whole);
  if (share_of(times.busy, times.span()) >= kMinGpuShare)
    return "The GPU bounds the job: it " + busy + largest_kernel(rank);
  return "The host bounds the job: the GPU " + busy;
}

// Without captured GPU work, CUDA events and NVML say what bounds the job.
std::string bound_on_watched_gpu(const LoopFigures& loop, double busy) {
  if (loop.gpu_lead > loop.mean())
    return fmt::format("The GPU bounds the job: the host runs {} ahead of it.",
                       readable_time(loop.gpu_lead.value_or(Nanos())));
  return fmt::format("The {} bounds the job: NVML finds the GPU busy for {:.0f}% of the time.",
                     busy >= kMinGpuShare ? "GPU" : "host", 100 * busy);
}

}  // namespace

std::string describe_bound(const RankSummary& rank) {
  if (!rank.devices.empty()) return bound_on_gpu(rank);
  if (const std::optional<double> busy = watched_busy_share(rank.loop, rank.device_states))
    return bound_on_watched_gpu(*rank.loop, *busy);
  const Account& account = rank.account;
  // A server's loop also holds the time between its requests.
  if (account.sampled_time() >= kMinSampledTime && rank.requests.empty()) {
    const auto* largest = std::ranges::max_element(account.causes);
    const auto cause = static_cast<Cause>(largest - account.causes.begin());
    return fmt::format(
        "The largest part of the {}, {}, is {}{}.{}", account.loop_steps > 0 ? "loop" : "time after start-up",
        readable_share(*largest, account.sampled_time()), cause == Cause::kOperators ? "in " : "",
        kCauseNames.at(static_cast<size_t>(cause)), cause == Cause::kOperators ? largest_operator(rank) : "");
  }
  const bool has_steps = rank.typical_steps() > 0;
  const Nanos inside = has_steps ? rank.loop->in_operators : rank.in_operators.value_or(Nanos());
  const Nanos whole = has_steps ? inside + rank.loop->outside_operators : rank.recorded;
  if (inside <= Nanos()) return {};
  return fmt::format("Operators take {} of {}.{}", readable_share(inside, whole),
                     has_steps ? "a recorded step" : "the recorded time", largest_operator(rank));
}

}  // namespace torchprof

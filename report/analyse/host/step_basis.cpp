#include "report/analyse/host/step_basis.h"

#include <cmath>

namespace torchprof {
namespace {

// The error of a mean, as a share of it, that is accepted in order to leave the profiler's cost out.
constexpr double kToleratedError = 0.1;

double as_number(Nanos time) { return static_cast<double>(time.count()); }

double standard_error(const std::vector<Nanos>& lengths) {
  const Nanos centre = mean(lengths);
  const auto count = static_cast<double>(lengths.size());
  const double squares =
      sum_of(lengths, [&](Nanos length) { return std::pow(as_number(length - centre), 2); });
  return std::sqrt(squares / std::max(count - 1, 1.0) / count);
}

// Stalls raise a mean above the median. The profiler's cost raises both alike.
double stall_time(const std::vector<Nanos>& sorted) {
  return as_number(mean(sorted) - percentile(sorted, 50));
}

bool can_stand_for(const std::vector<Nanos>& chosen, const std::vector<Nanos>& rest) {
  if (rest.empty()) return true;
  if (chosen.size() < kMinBasisSteps) return false;
  const double tolerated = kToleratedError * as_number(mean(chosen));
  const double error = standard_error(chosen);
  const bool rest_is_slower =
      as_number(mean(rest) - mean(chosen)) > 2 * std::hypot(error, standard_error(rest));
  if (error > tolerated && !rest_is_slower) return false;
  const double weight = static_cast<double>(rest.size()) / static_cast<double>(rest.size() + chosen.size());
  const double cost = as_number(percentile(rest, 50) - percentile(chosen, 50));
  const double missed_stalls = stall_time(rest) - stall_time(chosen);
  return weight * missed_stalls <= std::max(weight * cost, tolerated);
}

}  // namespace

std::vector<Nanos> lengths_with(const std::vector<StepRow>& rows, uint32_t kind, Overhead least,
                                Overhead most) {
  std::vector<Nanos> lengths;
  for (const StepRow& row : rows) {
    if (row.length && !row.warmup && row.kind == kind && row.overhead >= least && row.overhead <= most)
      lengths.push_back(*row.length);
  }
  std::ranges::sort(lengths);
  return lengths;
}

Overhead choose_basis(const std::vector<StepRow>& rows, uint32_t kind) {
  using enum Overhead;
  for (const auto& [most, next] : {std::pair(kNone, kGpuTracing), std::pair(kGpuTracing, kRecording)}) {
    if (can_stand_for(lengths_with(rows, kind, kNone, most), lengths_with(rows, kind, next, kRecording)))
      return most;
  }
  return kRecording;
}

}  // namespace torchprof

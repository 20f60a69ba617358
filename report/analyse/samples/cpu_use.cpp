// Averages a process's CPU readings over some time.
#include "report/analyse/samples/account.h"
#include "report/io/readable.h"

namespace torchprof {

std::optional<CpuFigures> describe_cpu(const SampledProcess& process, const IntervalSet& time) {
  const Nanos whole =
      sum_of(process.cpu, [&](const CpuReading& reading) { return length_within(time, reading); });
  if (whole <= Nanos()) return std::nullopt;
  CpuFigures cpu{.measured = whole};
  double with_rivals = 0;
  for (const CpuReading& reading : process.cpu) {
    const Nanos inside = length_within(time, reading);
    if (inside <= Nanos()) continue;
    const CpuRecord& record = reading.record;
    cpu.cores = record.cores;
    cpu.quota = record.quota_millicores == 0 ? std::nullopt : std::optional(record.quota_millicores / 1000.0);
    cpu.threads = std::max(cpu.threads, record.threads);
    const double weight = share_of(inside, whole);
    cpu.busy_threads += weight * record.busy_threads;
    // Rivals are counted at one instant, and may have gone by the last reading.
    if (record.own_rivals + record.other_rivals > 0) {
      with_rivals += weight;
      cpu.own_rivals += weight * record.own_rivals;
      cpu.other_rivals += weight * record.other_rivals;
    }
    const auto part_of = [&](Nanos total) {
      return std::chrono::duration_cast<Nanos>(total * share_of(inside, reading.length()));
    };
    cpu.used += part_of(record.used);
    cpu.waited += part_of(record.waited);
    cpu.throttled += part_of(record.throttled);
  }
  for (double* rivals : {&cpu.own_rivals, &cpu.other_rivals})
    *rivals = with_rivals > 0 ? *rivals / with_rivals : 0;
  return cpu;
}

}  // namespace torchprof

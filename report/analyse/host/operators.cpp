#include "report/analyse/host/operators.h"

#include <algorithm>

namespace torchprof {
namespace {

void add_cpu_time(const Process& process, const Track& track, const Span& range, OperatorTotals& row) {
  const auto found = process.cpu_times.find({track.tid, range.start});
  if (found == process.cpu_times.end()) return;
  const Nanos on_cpu = std::min(found->second, range.length());
  row.on_cpu = row.on_cpu.value_or(Nanos()) + on_cpu;
  row.waiting = row.waiting.value_or(Nanos()) + range.length() - on_cpu;
}

}  // namespace

std::vector<OperatorTotals> total_operators(const Profile& profile, const IntervalSet& steps) {
  PerName<OperatorTotals> totals(profile.names);
  PerName<uint64_t> begun_earlier(profile.names);
  PerName<uint32_t> depth(profile.names);
  for (const Process& process : profile.processes) {
    for (const Track& track : process.tracks) {
      uint32_t innermost = kNoParent;
      const auto leave_until = [&](uint32_t parent) {
        for (; innermost != parent; innermost = track.spans[innermost].parent)
          --depth[track.spans[innermost].name];
      };
      for (uint32_t i = 0; i < track.spans.size(); ++i) {
        const Span& span = track.spans[i];
        leave_until(span.parent);
        innermost = i;
        const Nanos length = span.cut ? length_within(process.windows, span) : span.length();
        const Nanos in_steps = length_within(steps, span);
        OperatorTotals& row = totals[span.name];
        if (depth[span.name]++ == 0) {
          row.total += length;
          if (!span.cut && profile.names[span.name].kind == SpanKind::kRange)
            add_cpu_time(process, track, span, row);
        }
        if (!span.cut || begins_in(process.windows, span)) {
          ++row.count;
        } else if (length > Nanos()) {
          ++begun_earlier[span.name];
        }
        row.count_in_steps += begins_in(steps, span) ? 1 : 0;
        row.self += length;
        row.self_in_steps += in_steps;
        if (span.parent == kNoParent) continue;
        totals[track.spans[span.parent].name].self -= length;
        totals[track.spans[span.parent].name].self_in_steps -= in_steps;
      }
      leave_until(kNoParent);
    }
  }
  std::vector<OperatorTotals> rows;
  for (uint32_t i = 0; i < profile.names.size(); ++i) {
    uint64_t& count = totals[NameIndex{i}].count;
    if (count == 0 && (count = begun_earlier[NameIndex{i}]) == 0) continue;
    rows.push_back(totals[NameIndex{i}]);
    rows.back().name = profile.names[NameIndex{i}];
  }
  std::ranges::sort(rows, [](const OperatorTotals& a, const OperatorTotals& b) {
    return std::tie(b.self, a.name.text) < std::tie(a.self, b.name.text);
  });
  return rows;
}

}  // namespace torchprof

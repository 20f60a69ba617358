#include "report/analyse/operators.h"

#include <algorithm>

namespace torchprof {

std::vector<OperatorTotals> total_operators(const Profile& profile) {
  PerName<OperatorTotals> totals(profile.names);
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
        const Nanos length = length_within(profile.windows, span);
        OperatorTotals& row = totals[span.name];
        ++row.count;
        row.self += length;
        if (depth[span.name]++ == 0) row.total += length;
        if (span.parent != kNoParent) totals[track.spans[span.parent].name].self -= length;
      }
      leave_until(kNoParent);
    }
  }
  std::vector<OperatorTotals> rows;
  for (uint32_t i = 0; i < profile.names.size(); ++i) {
    if (totals[NameIndex{i}].count == 0) continue;
    rows.push_back(totals[NameIndex{i}]);
    rows.back().name = profile.names[NameIndex{i}];
  }
  std::ranges::sort(rows, [](const OperatorTotals& a, const OperatorTotals& b) {
    return std::tie(b.self, a.name.text) < std::tie(a.self, b.name.text);
  });
  return rows;
}

}  // namespace torchprof

#include <gtest/gtest.h>

#include <map>

#include "report/analyse/host/operators.h"
#include "report/analyse/host/threads.h"
#include "tests/unit/synthetic_profile.h"

namespace torchprof {
namespace {

// The count, total time and self time of each name.
using Totals = std::map<std::string, std::array<int64_t, 3>>;

Totals totals_of(const Profile& profile) {
  Totals totals;
  const Attribution attribution = attribute(profile);
  const OperatorTable table = total_operators(Selection(profile, attribution), {}, RowsBy::kName);
  for (const OperatorTotals& row : table.rows) {
    totals[row.name.text] = {static_cast<int64_t>(row.count), row.total.count(), row.self.count()};
  }
  return totals;
}

TEST(Totals, CountRecursionOnce) {
  const Profile profile = synthetic_profile(
      {{"f", 0, 100}, {"g", 10, 90}, {"f", 20, 50}, {"aten::sin", 30, 35}, {"f", 200, 210}});
  EXPECT_EQ(totals_of(profile), (Totals{{"f", {3, 110, 55}}, {"g", {1, 80, 50}}, {"aten::sin", {1, 5, 5}}}));
}

TEST(Totals, GiveCrossingRangesNoChildren) {
  const Profile profile =
      synthetic_profile({{"all", 0, 100}, {"a", 10, 50}, {"b", 20, 70}, {"aten::sin", 30, 40}});
  EXPECT_EQ(
      totals_of(profile),
      (Totals{{"all", {1, 100, 90}}, {"a", {1, 40, 40}}, {"b", {1, 50, 50}}, {"aten::sin", {1, 10, 10}}}));
  EXPECT_EQ(profile.processes[0].tracks.size(), 3);
}

TEST(Totals, KeepAnOperatorsChildrenWhenARangeCrossesIt) {
  const Profile profile =
      synthetic_profile({{"aten::outer", 0, 50}, {"range", 10, 80}, {"aten::inner", 20, 30}});
  EXPECT_EQ(totals_of(profile)["aten::outer"], (std::array<int64_t, 3>{1, 50, 40}));
}

TEST(Totals, TakeTheLaterOfTwoEqualSpansAsTheParent) {
  const Profile profile =
      synthetic_profile({{"aten::child", 5, 9}, {"aten::parent", 5, 9}, {"aten::next", 9, 12}});
  EXPECT_EQ(totals_of(profile),
            (Totals{{"aten::child", {1, 4, 4}}, {"aten::parent", {1, 4, 0}}, {"aten::next", {1, 3, 3}}}));
}

TEST(Totals, CountTimeInARangeAsOutsideAnyOperator) {
  const Profile profile =
      synthetic_profile({{"range", 0, 100}, {"aten::a", 10, 40}, {"aten::b", 20, 30}, {"aten::c", 120, 125}});
  const ThreadTotals thread = total_threads(profile, profile.processes[0]).at(0);
  EXPECT_EQ(thread.in_operators, Nanos(35));
  EXPECT_EQ(thread.outside_operators, Nanos(90));
}

TEST(Intervals, UniteSubtractAndIntersect) {
  const IntervalSet set = unite({between(5, 8), between(0, 2), between(2, 3), between(6, 7), between(9, 9)});
  EXPECT_EQ(set, (IntervalSet{between(0, 3), between(5, 8)}));
  EXPECT_EQ(subtract(set, {between(1, 2), between(7, 20)}),
            (IntervalSet{between(0, 1), between(2, 3), between(5, 7)}));
  EXPECT_EQ(intersect(set, {between(2, 6)}), (IntervalSet{between(2, 3), between(5, 6)}));
  EXPECT_EQ(length_within(set, between(1, 7)), Nanos(4));
}

}  // namespace
}  // namespace torchprof

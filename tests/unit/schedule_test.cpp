#include <gtest/gtest.h>

#include <numeric>

#include "collector/recording/range_totals.h"
#include "collector/schedule/window_plan.h"
#include "report/analyse/host/steps.h"
#include "report/steps/repetition.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

TEST(Schedule, TakesSpacesAndAnyCase) {
  const Schedule steps = parse_schedule(" Wait = 1 , ACTIVE=4").value();
  EXPECT_EQ(std::tuple(steps.kind, steps.wait, steps.warmup, steps.active, steps.repeat),
            std::tuple(ScheduleKind::kSteps, 1, 0, 4, 1));
  const Schedule clock = parse_schedule("delay=0, duration=250ms, every=1.5m").value();
  EXPECT_EQ(std::tuple(clock.delay, clock.duration, clock.every), std::tuple(0s, 250ms, 90s));
  EXPECT_EQ(parse_schedule("inside = My range, v=2")->inside, "My range, v=2");
  EXPECT_EQ(parse_schedule("last=20")->last_steps, 20);
  EXPECT_EQ(parse_schedule("last=30s")->last_time, 30s);
}

TEST(Schedule, RefusesWhatIsUnclear) {
  for (const char* bad :
       {"wait=1", "active=0", "active=-1", "active=1,active=2", "active=1,delay=1s", "delay=30", "every=1m",
        "duration=2m,every=1m", "last=0", "last=0s", "inside=", "inside=py:f", "active=1,", "sometimes",
        "delay=nans", "active=99999999999999999999"}) {
    EXPECT_FALSE(parse_schedule(bad)) << bad;
  }
}

TEST(Ranks, AreListsOfRanges) {
  const RankSet set = RankSet::parse("0, 8-15").value();
  EXPECT_TRUE(set.contains(0) && set.contains(8) && set.contains(15));
  EXPECT_FALSE(set.contains(1) || set.contains(16));
  for (const char* bad : {"-1", "3-1", "1-2-3", "a", "1,,2"}) EXPECT_FALSE(RankSet::parse(bad)) << bad;
}

TEST(Markers, OnlyAStarIsSpecial) {
  EXPECT_TRUE(matches_pattern("a*b*c", "a-c-b-c"));
  EXPECT_TRUE(matches_pattern("f(x)[?]*", "f(x)[?]"));
  EXPECT_FALSE(matches_pattern("ab*b", "ab"));
  EXPECT_FALSE(matches_pattern("step", "steps"));
}

// Returns a string with a 1 for each time at which the plan records, and a 0 for each other time.
std::string recorded_at(WindowPlan& plan, const std::vector<Nanos>& times) {
  std::string marks;
  for (const Nanos time : times)
    marks += plan.decide({time, StepPosition()}) == WindowReason::kNone ? '0' : '1';
  return marks;
}

TEST(WindowPlan, FollowsTheClock) {
  const Schedule schedule = parse_schedule("delay=30s,duration=5s,every=10m").value();
  WindowPlan plan(schedule, 100s);
  EXPECT_EQ(recorded_at(plan, {100s, 129s, 130s, 134s, 135s, 729s, 730s, 735s, 6131s}), "001100101");
  EXPECT_EQ(plan.deadline(), 6135s);
}

TEST(WindowPlan, AStopEndsOnlyTheCurrentWindow) {
  const Schedule schedule = parse_schedule("duration=5s,every=10s").value();
  WindowPlan plan(schedule, 0s);
  plan.apply({.record = false}, {});
  EXPECT_EQ(recorded_at(plan, {1s, 4s, 6s, 11s}), "0001");
  plan.apply({.record = true, .until = 18s}, {});
  EXPECT_EQ(recorded_at(plan, {16s, 17s, 18s, 20s}), "1101");
}

TEST(WindowPlan, AutoTakesAMillionEventsAndThenStepsAtEachDoubling) {
  const Schedule schedule;
  WindowPlan plan(schedule, 0s);
  std::vector<int64_t> recorded;
  uint64_t events = 0;
  for (int64_t step = 0; step < 70; ++step) {
    const StepPosition position{.source = StepSource::kNamed, .open = {{step}}, .next = step + 1};
    // The plan is consulted at the start of each step, and again at the end of a recorded step.
    if (plan.decide({step * 1s, position, events}) == WindowReason::kNone) continue;
    recorded.push_back(step);
    events += 210'000;
    plan.decide({step * 1s, position, events});
  }
  EXPECT_EQ(recorded,
            (std::vector<int64_t>{0, 1, 2, 3, 4, 5, 6, 8, 9, 10, 16, 17, 18, 32, 33, 34, 64, 65, 66}));
}

TEST(WindowPlan, AutoWithoutStepsSamplesEachTimeActiveTimeDoubles) {
  const Schedule schedule;
  WindowPlan plan(schedule, 0s);
  std::vector<int> recorded;
  uint64_t events = 0;
  for (int second = 0; second < 40; ++second) {
    const Nanos pause = second >= 10 ? 1h : 0h;
    if (plan.decide({second * 1s + pause, StepPosition(), events}) == WindowReason::kNone) continue;
    recorded.push_back(second);
    events += 250'000;
  }
  EXPECT_EQ(recorded, (std::vector{0, 1, 2, 3, 8, 16, 32}));
}

TEST(RangeTotals, SplitAnOpenRangeAtTheStepAndCountRecursionOnce) {
  RangeTotals totals;
  RangeTotals::Depths depths{};
  const Ticks t{(uint64_t{1} << 52) - 15};  // the tick sums wrap around during this test
  const uint16_t slot = totals.begin(NameId{7}, depths, t + 10);
  totals.begin(NameId{7}, depths, t + 12);
  totals.end(slot, depths, t + 20);
  std::vector<RangeTotal> taken;
  totals.take(t + 30, taken);
  totals.end(slot, depths, t + 35);
  totals.take(t + 50, taken);
  totals.take(t + 60, taken);
  ASSERT_EQ(taken.size(), 2);
  EXPECT_EQ(std::tuple(taken[0].calls, taken[0].ticks, taken[1].calls, taken[1].ticks),
            std::tuple(2, 20, 0, 5));
}

TEST(Repetition, IsTheOuterLoop) {
  std::vector<uint32_t> names = {9, 8, 7};
  for (int token = 0; token < 5; ++token) {
    for (int layer = 0; layer < 6; ++layer) names.insert(names.end(), {1, 2, 3});
    names.push_back(4);
  }
  names.push_back(6);
  const Repetition found = find_repetition(names).value();
  EXPECT_EQ(std::tuple(found.begin, found.end, found.period), std::tuple(3, 98, 19));
  std::iota(names.begin(), names.end(), 0);
  EXPECT_FALSE(find_repetition(names));
}

TEST(Steps, KeepWarmUpOutOfTheFiguresAndTheSlowestInTheChart) {
  Profile profile;
  profile.processes.emplace_back();
  Nanos time{};
  for (int64_t index = 0; index < 10'002; ++index) {
    const Nanos length = index < 2 ? 1s : index == 7777 ? 500ms : index % 20 == 0 ? 11ms : 10ms;
    profile.loop.steps.push_back({{time, time + length}, index});
    time += length + 1ms;
  }
  const StepGroups groups = group_steps(profile);
  const std::vector<StepRow> rows = list_steps(profile, attribute(profile), groups);
  const LoopFigures loop = describe_loop(profile, attribute(profile), groups, rows).value();
  EXPECT_EQ(std::tuple(loop.warmup_steps, *loop.kinds[0].median, *loop.kinds[0].p90, *loop.kinds[0].p99,
                       *loop.longest, *loop.slowest_step, loop.between_steps),
            std::tuple(2, 10ms, 10ms, 11ms, 500ms, 7777, 10'001ms));
  const std::vector<StepRow> thinned = thin_steps(rows, 500);
  EXPECT_LE(thinned.size(), 510);
  EXPECT_EQ(std::ranges::count(thinned, 7777, &StepRow::index), 1);
}

}  // namespace
}  // namespace torchprof

// What the rules that rest on Python samples share. They measure over RunPhases::loop(), and not over
// windows.
#pragma once

#include "report/findings/evidence/rule_context.h"

namespace torchprof {

// Less time than this is too few samples to judge by, and too little to be worth a fix.
constexpr std::chrono::milliseconds kMinSampledCost(250);

constexpr uint32_t kOldestGeneration = 2;
// Python itself runs a full collection at most once in ten collections of the generation below.
constexpr int64_t kYoungerPerFullCollection = 10;

// The share of the loop that `cost` is. Waits for a core are left out, so a busy machine changes no share.
double share_of_loop(const Account& account, Nanos cost);
// A fix that removes some of the host's time, and how much shorter the whole loop gets in the replay.
struct HostDelay {
  Edit edit;
  Nanos time{};
};

// `cost` is a total over the loop. `remove` takes the cost of one step off the graph.
HostDelay delay_from(const RuleContext& context, Nanos cost,
                     const std::function<void(Scenario&, Nanos)>& remove);
// For a cost that is in the samples of the loop's thread which `is_there` picks.
HostDelay delay_in_samples(const RuleContext& context, Nanos cost,
                           const std::function<bool(const Sample&)>& is_there);

// Sets the saving from a cost over the whole loop. Returns text such as "50.0 ms a step (91% of the loop)".
std::string set_loop_saving(const RankSummary& rank, Nanos cost, Finding& finding);
std::string set_loop_saving(const RuleContext& context, const HostDelay& delay, Finding& finding);

// Sets the finding's line, and its place on the timeline if the longest sample is in a window.
void blame(const RuleContext& context, const SampledLine& line, Finding& finding);
// For example, "train.py:12 in main, inside Image.py:1420 in Image.filter (PIL)".
std::string readable_line(const SampledLine& line);
// What to do about a line that takes too long outside operators.
std::string advice_for(const RuleContext& context, const SampledLine& line);

// What the rank's other threads and its workers were busy with during `waits`.
LineTotals lines_of_others(const RuleContext& context, const IntervalSet& waits);
// If the line waits on a queue, a lock or a future, returns the other thread's line that it waits for.
std::optional<SampledLine> cause_of_wait(const RuleContext& context, const SampledLine& line,
                                         const IntervalSet& time);

}  // namespace torchprof

// What the Python samples say about one slow step.
#pragma once

#include "report/findings/evidence/sampled_loop.h"

namespace torchprof {

// The part of a step that the machine's other work can explain: its waits for a core, and those of the
// threads that run its operators.
Nanos time_lost_to_other_jobs(const RuleContext& context, const Step& step);

// The time that a warm-up step spends at its longest line outside operators, imports, loading and compiling.
Nanos longest_own_pause(const RuleContext& context, const Step& step);

// Whether most of `excess` is a full collection that Python may have started by itself, as it does now and
// then.
bool is_routine_collection(const RuleContext& context, const Step& step, Nanos excess);

// If one line takes much of the step's `excess`, adds it to the finding, with advice.
void blame_stall(const RuleContext& context, const Step& step, Nanos excess, Finding& finding);

// Whether half of `excess` was spent in a DataLoader.
bool is_spent_loading(const RuleContext& context, const Step& step, Nanos excess);

}  // namespace torchprof

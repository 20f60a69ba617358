#include "report/analyse/samples/run_phases.h"

#include <set>

#include "report/analyse/host/time_lists.h"
#include "report/io/readable.h"
#include "report/model/listening.h"

namespace torchprof {
namespace {

using enum RunPart;

// A gap between training steps is validation if it is unusually long, and the model runs for this much of it.
constexpr int kLongGapRatio = 3;
constexpr double kMinModelShare = 0.1;
constexpr std::chrono::milliseconds kMinValidation(50);

const SampledThread* find_loop_thread(const Profile& profile, const StackRoles& roles) {
  const SampledProcess* process = profile.samples.main();
  if (process == nullptr || process->threads.empty()) return nullptr;
  const std::vector<Step>& steps = profile.loop.steps;
  if (const SampledThread* thread = steps.empty() ? nullptr : process->thread(steps[steps.size() / 2].tid))
    return thread;
  return &*std::ranges::max_element(process->threads, {}, [&](const SampledThread& thread) {
    return std::pair(
        sum_of(thread.samples,
               [&](const Sample& sample) { return roles.runs_operator(sample) ? sample.time : Nanos(); }),
        thread.tid == process->pid);
  });
}

}  // namespace

RunPhases::RunPhases(const Profile& profile, const std::optional<LoopFigures>& loop,
                     const std::vector<StepRow>& rows)
    : profile_(profile), roles_(profile.samples.stacks), thread_(find_loop_thread(profile, roles_)) {
  if (!profile.run) return;
  trains_ =
      profile.loop.source == StepSource::kOptimizer ||
      (loop && std::ranges::count(loop->kinds, "training", &StepKind::name) != 0) ||
      time_in({*profile.run}, [&](const Sample& sample) { return roles_[sample].in_backward; }) > Nanos();
  const Nanos first_work = !profile.ran_operators                    ? profile.run->end
                           : rows.empty() || rows.front().index != 0 ? profile.life.start
                                                                     : profile.loop.steps.front().start;
  of(kStartUp) = {{profile.run->start, first_work}};
  Nanos last_step_end = first_work;
  for (const StepRow& row : rows) last_step_end = std::max(last_step_end, row.time.end);
  if (loop) add_steps(*loop, rows);
  add_gaps(rows);
  if (loop && trains_ && thread_ != nullptr) add_validation_in_steps(*loop, rows);
  add_end(loop, last_step_end);
  // A job that does not train is idle while it waits for requests.
  if (!trains_) {
    of(kIdle) = moments([&](const Sample& sample) {
      return roles_.is_idle(sample) && roles_[sample].task == StackTask::kProgram &&
             sample.start >= first_work;
    });
  }
  of(kIdle) = unite(of(kIdle), time_without_batches(profile));
  if (const IntervalSet waiting = time_between_cells(profile); !waiting.empty()) {
    // What a notebook does between two loops is the user's own work, and no part of a training job.
    std::erase_if(of(kValidation), [&](const Interval& time) { return touches(waiting, time); });
    of(kStartUp) = subtract(unite(of(kStartUp)), waiting);
    of(kIdle) = unite(of(kIdle), waiting);
    of(kShutDown) = intersect(unite(of(kShutDown)), unite({{waiting.back().end, profile.run->end}}));
  }
  of(kOther) = {*profile.run};

  IntervalSet left = {*profile.run};
  for (const RunPart part : {kStartUp, kValidation, kSteps, kIdle, kShutDown, kOther}) {
    of(part) = intersect(unite(std::move(of(part))), left);
    left = subtract(left, of(part));
  }
  loop_ = subtract(intersect(unite(std::move(loop_)), {*profile.run}), unite(of(kIdle), of(kValidation)));
}

void RunPhases::add_steps(const LoopFigures& loop, const std::vector<StepRow>& rows) {
  // What a warm-up step compiles or imports, it does only once.
  const IntervalSet importing =
      moments([&](const Sample& sample) { return roles_[sample].task == StackTask::kImport; });
  const IntervalSet once =
      unite({profile_.main().compilations.begin(), profile_.main().compilations.end()}, importing);
  for (size_t i = 0; i < rows.size(); ++i) {
    const StepRow& row = rows[i];
    const bool validates = trains_ && loop.kinds[row.kind].name.starts_with("validation");
    of(validates ? kValidation : kSteps).push_back(row.time);
    if (row.warmup) std::ranges::copy(intersect(once, unite({row.time})), std::back_inserter(of(kStartUp)));
    if (row.warmup || row.kind != 0 || !row.length || validates) continue;
    loop_.push_back(profile_.loop.steps[i]);
    ++loop_steps_;
  }
}

void RunPhases::add_gaps(const std::vector<StepRow>& rows) {
  const std::vector<Step>& steps = profile_.loop.steps;
  std::vector<Interval> gaps;
  for (size_t i = 1; i < rows.size(); ++i) {
    const Interval gap{steps[i - 1].end, std::max(steps[i].start, steps[i - 1].end)};
    if (rows[i - 1].index + 1 != rows[i].index) {
      of(kSteps).push_back(gap);  // these steps' times were evicted
    } else if (profile_.loop.source == StepSource::kOptimizer) {
      of(kValidation).push_back(gap);  // nothing else separates two such steps
    } else if (!rows[i].warmup && !rows[i - 1].warmup) {
      gaps.push_back(gap);
    }
  }
  if (gaps.empty()) return;
  const Nanos usual = median(transformed(gaps, &Interval::length));
  const IntervalSet in_model = moments([&](const Sample& sample) { return roles_[sample].in_model; });
  for (const Interval& gap : gaps) {
    const bool validates = trains_ && gap.length() > usual * kLongGapRatio &&
                           share_of(length_within(in_model, gap), gap.length()) >= kMinModelShare;
    (validates ? of(kValidation) : loop_).push_back(gap);
  }
}

// Validation that uses no DataLoader is part of the next step. It shows as a long stretch without a backward
// pass, in which the model is called from somewhere that the usual steps do not call it from.
void RunPhases::add_validation_in_steps(const LoopFigures& loop, const std::vector<StepRow>& rows) {
  const Nanos usual = loop.kinds.front().median.value_or(Nanos::max() / 4);
  std::vector<Interval> long_steps;
  for (const StepRow& row : rows) {
    if (!row.warmup && row.kind == 0 &&
        row.time.length() > std::max<Nanos>(usual * kLongGapRatio, kMinValidation))
      long_steps.push_back(row.time);
  }
  const IntervalSet others = subtract(unite(loop_), unite(long_steps));
  std::set<StackIndex> usual_calls = {StackIndex::kNone};
  for (const Sample& sample : thread_->samples) {
    // A sample at a step's edge may belong to its neighbour.
    if (covers(others, sample)) usual_calls.insert(roles_[sample].model_call);
  }
  const IntervalSet unusual = moments([&](const Sample& sample) {
    return roles_[sample].task == StackTask::kProgram && !usual_calls.contains(roles_[sample].model_call);
  });
  const IntervalSet backward = moments([&](const Sample& sample) { return roles_[sample].in_backward; });
  for (const Interval& step : long_steps) {
    const IntervalSet calls = intersect(unusual, {step});
    if (calls.empty()) continue;
    const Interval stretch = hull(calls.front(), calls.back());
    if (total_length(calls) * 3 >= step.length() - usual && !touches(backward, stretch))
      of(kValidation).push_back(stretch);
  }
}

// Returns when the last model or operator ran. Saving the model at the end also runs operators.
Nanos RunPhases::end_of_work(Nanos earliest) const {
  Nanos end = earliest;
  each_sample({{earliest, Nanos::max()}}, [&](const Sample& sample, Nanos /*time*/) {
    const StackRole& role = roles_[sample];
    if (role.task == StackTask::kProgram && (role.in_model || (!trains_ && roles_.runs_operator(sample))))
      end = std::max(end, sample.end);
  });
  if (thread_ == nullptr || profile_.loop.steps.empty()) {
    each_span(profile_.main(), [&](const Span& span) { end = std::max(end, span.end); });
  }
  return end;
}

void RunPhases::add_end(const std::optional<LoopFigures>& loop, Nanos last_step_end) {
  const Interval rest{last_step_end, end_of_work(last_step_end)};
  const bool has_ended = profile_.main().finished || profile_.main().state.is(ProcessState::Kind::kExited);
  // Without samples or steps, the last operator is known only if the last window was still open after it.
  const bool end_is_known = thread_ != nullptr || profile_.loop.source > StepSource::kModuleCall ||
                            (!profile_.observed.empty() && profile_.observed.back().end >= profile_.life.end);
  if (has_ended && end_is_known) of(kShutDown) = {{rest.end, profile_.run->end}};
  if (!loop) {
    loop_.push_back(rest);
  } else if (profile_.loop.source <= StepSource::kModuleCall) {
    // Steps that were inferred from operators are known only in windows.
    of(kSteps).push_back(rest);
    if (loop->mean() <= Nanos() || loop->kinds.size() > 1) return;
    loop_.push_back(rest);
    loop_steps_ += rest.length() / (*loop->mean() + loop->between_steps / loop->steps);
  } else if (trains_ && has_ended && thread_ != nullptr &&
             time_in({rest}, [&](const Sample& sample) { return roles_[sample].in_backward; }) == Nanos()) {
    of(kValidation).push_back(rest);
  }
}

}  // namespace torchprof

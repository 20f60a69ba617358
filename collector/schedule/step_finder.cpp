#include "collector/schedule/step_finder.h"

#include <algorithm>

namespace torchprof {
namespace {

// Gradient accumulation puts this many fetches before the first optimizer's step, at most.
constexpr int64_t kStepsToSettle = 64;
constexpr size_t kMaxCandidates = 64;
constexpr size_t kMaxOptimizers = 4096;

bool contains(const std::vector<uint64_t>& list, uint64_t value) {
  return std::ranges::count(list, value) != 0;
}

}  // namespace

void StepFinder::begin(const Mark& mark) {
  if (!named_ && mark.role.known_name() == KnownName::kFetch) begin_fetch(mark);
  const StepSource source = call_source(mark);
  // A call inside another on the same thread is part of that step.
  if (source != StepSource::kNone && adopt(source, mark.name) &&
      std::ranges::count(position_.open, mark.thread, &OpenStep::thread) == 0) {
    open_step(mark.begin, mark.thread);
  }
  settle();
}

void StepFinder::end(const Mark& mark) {
  std::vector<OpenStep>& open = position_.open;
  const KnownName known_name = named_ ? KnownName::kRoutine : mark.role.known_name();
  if (known_name == KnownName::kOptimizer) {
    end_optimizer(mark);
  } else if (known_name == KnownName::kFetch) {
    if (mark.exhausted && position_.source == StepSource::kFetch && !open.empty()) {
      open.clear();
      --position_.next;
    }
  } else if (call_source(mark) == position_.source) {
    const auto step = std::ranges::find_if(open, [&](const OpenStep& begun) {
      return begun.begin == mark.begin && begun.thread == mark.thread;
    });
    if (step != open.end()) close_step(static_cast<size_t>(step - open.begin()), mark.end);
  }
  if (known_name == KnownName::kNone && mark.depth < depth_of_interest()) weigh_range(mark);
  settle();
}

uint32_t StepFinder::depth_of_interest() const {
  if (named_ || position_.source > StepSource::kRepeatedRange) return 0;
  return position_.source == StepSource::kNone ? UINT32_MAX : marker_depth_ + 1;
}

// Which sort of marker this is, among those where each call is a step.
StepSource StepFinder::call_source(const Mark& mark) const {
  if (named_) return mark.role.marks_step() ? StepSource::kNamed : StepSource::kNone;
  if (mark.role.known_name() == KnownName::kProfilerStep) return StepSource::kProfilerStep;
  const bool chosen = position_.source == StepSource::kRepeatedRange && mark.name == position_.marker;
  return chosen ? StepSource::kRepeatedRange : StepSource::kNone;
}

// Returns whether `source` is now the one in use.
bool StepFinder::adopt(StepSource source, NameId marker) {
  if (source > position_.source) restart(source, marker);
  return source == position_.source;
}

void StepFinder::restart(StepSource source, NameId marker) {
  position_ = {.source = source, .marker = marker, .numbering = position_.numbering + 1};
  watched_ = false;
}

void StepFinder::open_step(Ticks begin, ThreadId thread) {
  watched_ = position_.open.empty();
  if (watched_) sink_.step_begins(begin);
  position_.open.push_back({position_.next++, begin, thread});
}

void StepFinder::close_step(size_t which, Ticks end) {
  const OpenStep step = position_.open[which];
  position_.open.erase(position_.open.begin() + static_cast<ptrdiff_t>(which));
  sink_.step_ended(step, end, std::exchange(watched_, false));
}

void StepFinder::begin_fetch(const Mark& mark) {
  // A batch that built no graph and ran without autograd was validation, where one that built a graph was
  // gradient accumulation. The fetch that finds the validation set exhausted goes with it.
  const bool learnt_nothing = fetched_ && !mark.built_graph;
  const bool after_validation = learnt_nothing && (mark.ran_without_grad || validating_);
  validating_ = learnt_nothing && mark.ran_without_grad;
  if (after_validation || loop_begin_ == Ticks{}) loop_begin_ = mark.begin;
  fetched_ = true;
  if (adopt(StepSource::kFetch, mark.name)) {
    if (!position_.open.empty()) close_step(0, mark.begin);
    open_step(mark.begin, mark.thread);
  } else if (after_validation && position_.source == StepSource::kOptimizer) {
    position_.open[0].begin = mark.begin;
    sink_.step_begins(mark.begin);
    watched_ = true;
  }
}

void StepFinder::end_optimizer(const Mark& mark) {
  if (position_.source != StepSource::kOptimizer) {
    restart(StepSource::kOptimizer, mark.name);
    first_step_ = {position_.next++, loop_begin_, mark.thread};
    position_.open = {first_step_};
    closer_ = mark.optimizer;
    stepped_first_ = {closer_};
  } else if (position_.next == 2 && !fetched_ && !contains(stepped_first_, mark.optimizer) &&
             stepped_first_.size() < kMaxOptimizers) {
    // A new optimizer straight after the first: step 0 was not over.
    position_.open = {first_step_};
    position_.next = 1;
    watched_ = false;
    closer_ = mark.optimizer;
    stepped_first_.push_back(closer_);
  } else if (mark.optimizer != closer_ && contains(stepped_, mark.optimizer)) {
    // This one is back before the closer came, so the step ended with the last one that did come.
    closer_ = stepped_.back();
    stepped_.clear();
    watched_ = false;
    close_step(0, last_optimizer_end_);
    position_.open = {{position_.next++, last_optimizer_end_, mark.thread}};
  }
  last_optimizer_end_ = mark.end;
  fetched_ = false;
  if (mark.optimizer != closer_ && stepped_.size() < kMaxOptimizers)
    return stepped_.push_back(mark.optimizer);
  stepped_.clear();
  close_step(0, mark.end);
  open_step(mark.end, mark.thread);
}

// The marker is the outermost range that repeats; of several, one that takes clearly the most time.
void StepFinder::weigh_range(const Mark& mark) {
  const auto find = [this](NameId name) { return std::ranges::find(candidates_, name, &Candidate::name); };
  if (find(mark.name) == candidates_.end()) {
    if (candidates_.size() == kMaxCandidates) {
      candidates_.erase(std::ranges::min_element(candidates_, {}, [this](const Candidate& candidate) {
        return std::pair(candidate.name == position_.marker, candidate.total_ticks);
      }));
    }
    candidates_.push_back({mark.name, mark.depth});
  }
  Candidate& range = *find(mark.name);
  if (mark.depth > range.depth) return;
  if (mark.depth < range.depth) range = {mark.name, mark.depth};
  range.total_ticks += mark.end - mark.begin;
  if (range.calls++ < kStepsToSettle) range.first_calls.push_back(mark);
  if (range.calls < 2 || range.name == position_.marker) return;
  const bool better = position_.source == StepSource::kNone || range.depth < marker_depth_ ||
                      range.total_ticks > 2 * find(position_.marker)->total_ticks;
  if (!better) return;
  restart(StepSource::kRepeatedRange, range.name);
  marker_depth_ = range.depth;
  for (const Mark& call : range.first_calls)
    sink_.step_ended({position_.next++, call.begin, call.thread}, call.end, false);
  position_.next = range.calls;
}

void StepFinder::settle() {
  const int64_t ended = position_.next - static_cast<int64_t>(position_.open.size());
  switch (position_.source) {
    case StepSource::kNamed:
      position_.settled = true;
      break;
    case StepSource::kOptimizer:  // step 1 shows which optimizers take turns, and where step 0 began
      position_.settled = ended >= 2;
      break;
    default:  // a range around the marker may yet repeat
      position_.settled =
          ended >= kStepsToSettle && (position_.source != StepSource::kRepeatedRange || marker_depth_ == 0);
  }
}

}  // namespace torchprof

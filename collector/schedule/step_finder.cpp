#include "collector/schedule/step_finder.h"

#include <algorithm>

namespace torchprof {
namespace {

// Gradient accumulation is assumed to fetch at most this many batches before the first optimizer step.
constexpr int64_t kStepsToSettle = 64;
constexpr size_t kMaxCandidates = 64;
constexpr size_t kMaxOptimizers = 4096;

bool contains(const std::vector<uint64_t>& list, uint64_t value) {
  return std::ranges::count(list, value) != 0;
}

}  // namespace

void StepFinder::begin(const SpanEdge& edge) {
  if (!named_ && edge.role.known_name() == KnownName::kFetch) begin_fetch(edge);
  const StepSource source = call_source(edge);
  // A marker call nested in another on the same thread belongs to the outer call's step.
  if (source != StepSource::kNone && adopt(source, edge.name) &&
      std::ranges::count(position_.open, edge.thread, &OpenStep::thread) == 0) {
    open_step(edge.begin, edge.thread);
  }
  settle();
}

void StepFinder::end(const SpanEdge& edge) {
  std::vector<OpenStep>& open = position_.open;
  const KnownName known_name = named_ ? KnownName::kRoutine : edge.role.known_name();
  if (known_name == KnownName::kOptimizer) {
    end_optimizer(edge);
  } else if (known_name == KnownName::kFetch) {
    if (edge.exhausted && position_.source == StepSource::kFetch && !open.empty()) {
      open.clear();
      --position_.next;
    }
  } else if (call_source(edge) == position_.source) {
    const auto step = std::ranges::find_if(open, [&](const OpenStep& begun) {
      return begun.begin == edge.begin && begun.thread == edge.thread;
    });
    if (step != open.end()) close_step(static_cast<size_t>(step - open.begin()), edge.end);
  }
  if (known_name == KnownName::kNone && edge.depth < depth_of_interest()) consider_range(edge);
  settle();
}

void StepFinder::start_again() {
  const uint32_t numbering = position_.numbering + 1;
  *this = StepFinder(*sink_, named_);
  position_.numbering = numbering;
}

uint32_t StepFinder::depth_of_interest() const {
  if (named_ || position_.source > StepSource::kRepeatedRange) return 0;
  return position_.source == StepSource::kNone ? UINT32_MAX : marker_depth_ + 1;
}

// Returns the span's StepSource if it is a marker whose every call is one step, and otherwise kNone.
StepSource StepFinder::call_source(const SpanEdge& edge) const {
  if (named_) return edge.role.marks_step() ? StepSource::kNamed : StepSource::kNone;
  const KnownName known_name = edge.role.known_name();
  if (known_name == KnownName::kProfilerStep || known_name == KnownName::kServerStep)
    return StepSource::kProfilerStep;
  const bool chosen = position_.source == StepSource::kRepeatedRange && edge.name == position_.marker;
  return chosen ? StepSource::kRepeatedRange : StepSource::kNone;
}

// Switches to `source` if it has higher priority. Returns whether `source` is now in use.
bool StepFinder::adopt(StepSource source, NameId marker) {
  if (source > position_.source) restart(source, marker);
  return source == position_.source;
}

void StepFinder::restart(StepSource source, NameId marker) {
  position_ = {.source = source, .marker = marker, .numbering = position_.numbering + 1};
  observed_ = false;
}

void StepFinder::open_step(Ticks begin, ThreadId thread) {
  observed_ = position_.open.empty();
  if (observed_) sink_->step_begins(begin);
  position_.open.push_back({position_.next++, begin, thread});
}

void StepFinder::close_step(size_t which, Ticks end) {
  const OpenStep step = position_.open[which];
  position_.open.erase(position_.open.begin() + static_cast<ptrdiff_t>(which));
  sink_->step_ended(step, end, std::exchange(observed_, false));
}

void StepFinder::begin_fetch(const SpanEdge& edge) {
  // Between optimizer steps, a batch that built a graph was gradient accumulation. One that built none and
  // ran without gradients was validation, as is the final fetch that finds the validation set empty.
  const bool built_no_graph = fetched_ && !edge.built_graph;
  const bool after_validation = built_no_graph && (edge.ran_without_grad || validating_);
  validating_ = built_no_graph && edge.ran_without_grad;
  if (after_validation || loop_begin_ == Ticks{}) loop_begin_ = edge.begin;
  fetched_ = true;
  if (adopt(StepSource::kFetch, edge.name)) {
    if (!position_.open.empty()) close_step(0, edge.begin);
    open_step(edge.begin, edge.thread);
  } else if (after_validation && position_.source == StepSource::kOptimizer) {
    position_.open[0].begin = edge.begin;
    sink_->step_begins(edge.begin);
    observed_ = true;
  }
}

void StepFinder::end_optimizer(const SpanEdge& edge) {
  if (position_.source != StepSource::kOptimizer) {
    restart(StepSource::kOptimizer, edge.name);
    first_step_ = {position_.next++, loop_begin_, edge.thread};
    position_.open = {first_step_};
    closing_optimizer_ = edge.optimizer;
    stepped_first_ = {closing_optimizer_};
  } else if (position_.next == 2 && !fetched_ && !contains(stepped_first_, edge.optimizer) &&
             stepped_first_.size() < kMaxOptimizers) {
    // A different optimizer stepped with no fetch since the first one, so reopen step 0 to include it.
    position_.open = {first_step_};
    position_.next = 1;
    observed_ = false;
    closing_optimizer_ = edge.optimizer;
    stepped_first_.push_back(closing_optimizer_);
  } else if (edge.optimizer != closing_optimizer_ && contains(stepped_, edge.optimizer)) {
    // This optimizer stepped twice with no closing optimizer between, so the step ended at the previous call.
    closing_optimizer_ = stepped_.back();
    stepped_.clear();
    observed_ = false;
    close_step(0, last_optimizer_end_);
    position_.open = {{position_.next++, last_optimizer_end_, edge.thread}};
  }
  last_optimizer_end_ = edge.end;
  fetched_ = false;
  if (edge.optimizer != closing_optimizer_ && stepped_.size() < kMaxOptimizers)
    return stepped_.push_back(edge.optimizer);
  stepped_.clear();
  close_step(0, edge.end);
  open_step(edge.end, edge.thread);
}

// Chooses the outermost repeating range as the marker. At equal depth, one with over twice the time wins.
void StepFinder::consider_range(const SpanEdge& edge) {
  const auto find = [this](NameId name) { return std::ranges::find(candidates_, name, &Candidate::name); };
  if (find(edge.name) == candidates_.end()) {
    if (candidates_.size() == kMaxCandidates) {
      candidates_.erase(std::ranges::min_element(candidates_, {}, [this](const Candidate& candidate) {
        return std::pair(candidate.name == position_.marker, candidate.total_ticks);
      }));
    }
    candidates_.push_back({edge.name, edge.depth});
  }
  Candidate& range = *find(edge.name);
  if (edge.depth > range.depth) return;
  if (edge.depth < range.depth) range = {edge.name, edge.depth};
  range.total_ticks += edge.end - edge.begin;
  if (range.calls++ < kStepsToSettle) range.first_calls.push_back(edge);
  if (range.calls < 2 || range.name == position_.marker) return;
  const bool better = position_.source == StepSource::kNone || range.depth < marker_depth_ ||
                      range.total_ticks > 2 * find(position_.marker)->total_ticks;
  if (!better) return;
  restart(StepSource::kRepeatedRange, range.name);
  marker_depth_ = range.depth;
  for (const SpanEdge& call : range.first_calls)
    sink_->step_ended({position_.next++, call.begin, call.thread}, call.end, false);
  position_.next = range.calls;
}

void StepFinder::settle() {
  const int64_t ended = position_.next - static_cast<int64_t>(position_.open.size());
  switch (position_.source) {
    case StepSource::kNamed:
      position_.settled = true;
      break;
    case StepSource::kOptimizer:  // step 1 reveals the order of the optimizers, and where step 0 began
      position_.settled = ended >= 2;
      break;
    default:  // a range that encloses the marker may still turn out to repeat
      position_.settled =
          ended >= kStepsToSettle && (position_.source != StepSource::kRepeatedRange || marker_depth_ == 0);
  }
}

}  // namespace torchprof

#include "shim/sampler/sampler.h"

#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cerrno>

#include "shim/process/startup.h"
#include "shim/python/api.h"
#include "shim/sampler/collections.h"

namespace torchprof {
namespace {

using namespace std::chrono_literals;

// However many threads and frames there are, a round may cost this much per period, on average.
constexpr Nanos kMaxCostPerPeriod = 200us;
// CPU readings come this often at first, and then less often as the job ages, so their number stays small.
constexpr Nanos kFirstCpuPause = 250ms;
constexpr int kCpuPauseOfAge = 100;
constexpr int kCpuPauseOfCost = 1000;
constexpr uint32_t kRoundsPerIdleListing = 8;
constexpr uint64_t kNotableWaits = 16;
constexpr Nanos kMaxLead = 10ms;
constexpr Nanos kNotableDelay = 30ms;
// A torn read can leave the cache with a code object that had just been freed.
constexpr Nanos kCodeLifetime = 5s;

}  // namespace

Sampler::Sampler(const Interpreter& interpreter, ClockKind clock, double samples_per_second)
    : interpreter_(interpreter),
      clock_(clock),
      origin_(take_anchor(clock)),
      period_(static_cast<int64_t>(1e9 / samples_per_second)),
      output_(clock, origin_),
      previous_(origin_.ticks),
      cpu_read_(origin_.ticks),
      random_(static_cast<uint32_t>(origin_.ticks)) {}

// A thread's descriptors go with it.
void Sampler::thread_ends() {
  for (auto& [tid, thread] : threads_) thread.probe.reset();
  output_.flush();
  own_time_ = {};
}

std::optional<Nanos> Sampler::take_round(bool is_last) {
  const Anchor now{read_ticks(clock_), system_time(CLOCK_MONOTONIC)};
  const ClockLine line(origin_, now);
  is_refused_ = is_refused_ || !output_.begin_round(previous_, line, time_outside_imports_);
  if (is_refused_) return std::nullopt;
  if (line.length(now.ticks - codes_forgotten_) > kCodeLifetime) {
    codes_.forget();
    codes_forgotten_ = now.ticks;
  }
  // A sample stands for the time around it, up to halfway to the next one.
  pause_ = next_pause();
  const Ticks until = now.ticks + line.tick_count(is_last ? Nanos() : std::min(pause_ / 2, kMaxLead));
  if (python()->Py_IsInitialized() != 0 && until > previous_)
    sample_threads({previous_, until}, line.length(until - previous_));
  previous_ = std::max(previous_, until);
  while (const std::optional<GarbageCollection> collection = next_collection()) output_.add(*collection);
  if (std::exchange(began_to_starve_, false)) next_cpu_reading_ = now.ticks;
  if (may_open_files_ &&
      (now.ticks >= next_cpu_reading_ || (is_last && line.length(now.ticks - cpu_read_) > kFirstCpuPause)))
    read_cpu(now.ticks, line);
  return is_refused_ ? std::nullopt : std::optional(pause_);
}

void Sampler::list_threads() {
  bool any_has_run = false;
  for (auto& [tid, thread] : threads_)
    any_has_run |= thread.has_run = !thread.probe || thread.probe->has_run();
  // A new thread nearly always comes from one that has run.
  if (!any_has_run && ++rounds_ % kRoundsPerIdleListing != 0 && !threads_.empty()) return;
  list_memory_.refresh();
  if (auto list = interpreter_.threads(list_memory_, list_)) {
    list_ = std::move(*list);
  } else if (Nanos copy; copy_memory(address_of(&period_), &copy, sizeof copy) == EPERM) {
    is_refused_ = true;
    output_.add(std::string("Python sampling stopped early, because the kernel began to refuse it."));
  }
}

void Sampler::sample_threads(TickInterval time, Nanos length) {
  list_threads();
  bool importing = false;
  for (const PythonThread& listed : list_) {
    Thread& thread = threads_[listed.tid];
    const uint8_t flags = flags_of(listed, thread, length);
    thread.seen = !thread.probe->has_exited() && !thread.stack.value_or(SampledStack()).has_left_python;
    if (!thread.seen) continue;
    output_.add(ThreadSample{listed.tid, thread.stack.value_or(SampledStack()).node, flags, time});
    importing |= !thread.stack || thread.stack->is_importing;
  }
  if (!importing) time_outside_imports_ += length;
  std::erase_if(list_, [&](const PythonThread& listed) { return !threads_[listed.tid].seen; });
  for (auto thread = threads_.begin(); thread != threads_.end();) {
    const bool ended = !std::exchange(thread->second.seen, false);
    if (ended) output_.add(SampleOutput::ThreadEnded{thread->first});
    thread = ended ? threads_.erase(thread) : std::next(thread);
  }
}

uint8_t Sampler::flags_of(const PythonThread& python_thread, Thread& thread, Nanos length) {
  if (!thread.probe) {
    thread.has_run = thread.probe.emplace(python_thread.tid, may_open_files_).has_run();
    if (!thread.probe->sees_waits() && python_thread.tid == getpid() &&
        !std::exchange(waits_are_unseen_, true)) {
      output_.add(
          std::string("This kernel does not show what a thread waits for, so waits for the GIL or a core "
                      "count as blocked."));
    }
  }
  const ThreadState state = thread.probe->state(length, length > 2 * pause_ + kNotableDelay, interpreter_);
  // A short job would otherwise end before its rivals are counted.
  if (state == ThreadState::kWaitingForCore && ++waits_for_core_ >= kNotableWaits &&
      std::has_single_bit(waits_for_core_))
    began_to_starve_ = true;
  if (thread.has_run || !thread.stack)
    thread.stack = thread.reader.read(python_thread, interpreter_, codes_, output_.stacks());
  const SampledStack stack = thread.stack.value_or(SampledStack());
  const bool* anomaly = anomaly_mode.load(std::memory_order_acquire);
  const bool in_operator = stack.calls_operator && !stack.holds_gil && state != ThreadState::kWaitingForGil;
  return static_cast<uint8_t>(static_cast<int>(state) | (stack.holds_gil ? kHoldsGil : 0) |
                              (in_operator ? kInOperator : 0) |
                              (is_collecting(python_thread.pthread) ? kCollecting : 0) |
                              (anomaly != nullptr && load_acquire(*anomaly) ? kAnomalyMode : 0));
}

void Sampler::read_cpu(Ticks now, const ClockLine& line) {
  const Nanos before = system_time(CLOCK_THREAD_CPUTIME_ID);
  if (!cpu_) cpu_.emplace(startup().run.top);
  output_.add(cpu_->read({cpu_read_, now}, line.length(now - cpu_read_)));
  cpu_read_ = now;
  const Nanos cost = system_time(CLOCK_THREAD_CPUTIME_ID) - before;
  own_time_ += cost;
  next_cpu_reading_ = now + line.tick_count(std::max({kFirstCpuPause, cost * kCpuPauseOfCost,
                                                      line.length(now - origin_.ticks) / kCpuPauseOfAge}));
}

// The pause varies, so that the samples cannot fall into step with a loop.
Nanos Sampler::next_pause() {
  const Nanos own_time = system_time(CLOCK_THREAD_CPUTIME_ID);
  usual_cost_ += (std::min<Nanos>(own_time - std::exchange(own_time_, own_time), 10ms) - usual_cost_) / 8;
  const Nanos mean = std::max(period_, period_ * (usual_cost_ * 16 / kMaxCostPerPeriod) / 16);
  return mean * 3 / 4 + mean / 2000 * static_cast<int64_t>(random_() % 1000);
}

}  // namespace torchprof

#include "collector/schedule/controller.h"

#include "collector/base/errno_guard.h"

namespace torchprof {
namespace {

// A long job gets a first report after this time, whatever its schedule.
constexpr std::chrono::seconds kFirstReport(60);
constexpr uint64_t kNoChanges = 0;
constexpr size_t kRecentWindows = 256;
constexpr int kMaxNestedMarkerCalls = 1024;
// A job that never stops capturing graphs must still leave its opening window.
constexpr uint64_t kMaxCapturedEvents = 2 * kOpeningEvents;

bool may_be_operator(const std::string& marker) {
  return !marker.empty() && !marker.starts_with(kPythonMarkerPrefix);
}

}  // namespace

ScheduleController::ScheduleController(RecordingWriter& recording, const Settings& settings,
                                       ScheduleHooks hooks, const ControlPage& control,
                                       const FileHeader* leader)
    : recording_(recording),
      header_(recording.header()),
      settings_(settings),
      hooks_(hooks),
      clock_(header_.clock),
      step_is_named_(!settings.step.empty()),
      control_(control),
      leader_(leader),
      leader_changes_(leader_ != nullptr ? &leader_->window_changes : &kNoChanges),
      steps_(*this, step_is_named_),
      plan_(settings.schedule,
            leader_ != nullptr ? leader_->schedule_origin : header_.first_anchor.monotonic),
      retention_(settings.schedule, header_.retention),
      step_may_be_operator_(may_be_operator(settings.step)),
      inside_may_be_operator_(may_be_operator(settings.schedule.inside)),
      next_timed_report_(system_time(CLOCK_MONOTONIC) + kFirstReport) {
  header_.schedule_origin = leader_ != nullptr ? leader_->schedule_origin : header_.first_anchor.monotonic;
  poll();
}

void ScheduleController::begin(const SpanEdge& edge, SpanKind kind) {
  const std::lock_guard lock(mutex_);
  if (edge.role.marks_step()) step_may_be_operator_ = false;
  if (edge.role.marks_inside()) {
    inside_may_be_operator_ = false;
    has_been_inside_ = true;
    ++inside_;
  }
  operator_marker_seen_ |= kind == SpanKind::kOperator;
  read_cpu_time(edge.thread, edge.begin);
  steps_.begin(edge);
  if (edge.role.known_name() == KnownName::kServerStep && !is_serving_.exchange(true))
    renew_budget(edge.begin);
  update(edge.begin);
}

void ScheduleController::end(const SpanEdge& edge) {
  const std::lock_guard lock(mutex_);
  if (edge.role.marks_inside()) --inside_;
  read_cpu_time(edge.ended_elsewhere ? ThreadId::kNone : edge.thread, edge.end);
  if (edge.role.marks_step()) record_overlapping_call(edge);
  steps_.end(edge);
  update(edge.end);
}

// A thread has one step at a time, but asyncio or gevent can give it many calls of the marker.
void ScheduleController::record_overlapping_call(const SpanEdge& edge) {
  const std::vector<OpenStep>& open = steps_.position().open;
  const auto step = std::ranges::find(open, edge.thread, &OpenStep::thread);
  if (step != open.end() && step->begin == edge.begin) return;
  marker_calls_overlap_ |= step == open.end() || step->begin > edge.begin;
  // A marker that only recurses must not fill the timeline.
  if (!marker_calls_overlap_ && nested_marker_calls_ == kMaxNestedMarkerCalls) return;
  nested_marker_calls_ += marker_calls_overlap_ ? 0 : 1;
  const ErrnoGuard guard;
  const auto flags = static_cast<uint8_t>(kMarkerCall | (marker_calls_overlap_ ? kOutlastsStep : 0));
  recording_.timeline().append(
      RequestRecord{head_of<RequestRecord>(Tag::kRequest, 0, flags), {edge.begin, edge.end}});
}

void ScheduleController::poll() {
  const std::lock_guard lock(mutex_);
  update(read_ticks(clock_));
}

void ScheduleController::finish() {
  const std::lock_guard lock(mutex_);
  finished_ = true;
  update(read_ticks(clock_));
  store_release(header_.window_changes, header_.window_changes + 1);
}

void ScheduleController::need_operators(int change) {
  const std::lock_guard lock(mutex_);
  operator_needs_ += change;
  switch_operators();
}

void ScheduleController::begin_serving() {
  const std::lock_guard lock(mutex_);
  // A training job's requests are for its metrics.
  if (!is_serving_.exchange(true) && steps_.position().source != StepSource::kOptimizer)
    renew_budget(read_ticks(clock_));
}

void ScheduleController::task_begins() {
  const std::lock_guard lock(mutex_);
  steps_.start_again();
  renew_budget(read_ticks(clock_));
}

void ScheduleController::renew_budget(Ticks now) {
  uncounted_events_ = recording_.pool().retired_events();
  captured_events_ = 0;
  events_before_capture_.reset();
  plan_.open_again();
  update(now);
  if (settings_.schedule.kind == ScheduleKind::kAuto && recording()) retention_.restart_first_window(now);
}

void ScheduleController::set_graph_capture(bool on) {
  const std::lock_guard lock(mutex_);
  const uint64_t events = recording_.pool().retired_events();
  if (events_before_capture_) {
    captured_events_ += events - *events_before_capture_;
    uncounted_events_ += events - *events_before_capture_;
  }
  events_before_capture_ = on && captured_events_ < kMaxCapturedEvents ? std::optional(events) : std::nullopt;
  operator_needs_ += on ? 1 : -1;
  switch_operators();
}

uint64_t ScheduleController::counted_events() const {
  return events_before_capture_.value_or(recording_.pool().retired_events()) - uncounted_events_;
}

std::vector<TickInterval> ScheduleController::recent_windows() {
  const std::lock_guard lock(mutex_);
  std::vector<TickInterval> windows(closed_windows_.begin(), closed_windows_.end());
  if (recording()) windows.push_back({header_.window_begin, kNever});
  return windows;
}

void ScheduleController::read_cpu_time(ThreadId thread, Ticks now) {
  at_edge_ = {thread, now, system_time(CLOCK_THREAD_CPUTIME_ID)};
}

void ScheduleController::step_begins(Ticks begin) {
  at_step_begin_ = at_edge_;
  totals_.clear();
  range_totals_.take(begin, totals_);
}

void ScheduleController::step_ended(const OpenStep& step, Ticks end, bool has_totals) {
  const ErrnoGuard guard;
  totals_.clear();
  if (has_totals) range_totals_.take(end, totals_);
  const uint32_t numbering = steps_.position().numbering;
  const bool timed = at_step_begin_.time == step.begin && at_edge_.time == end &&
                     at_step_begin_.thread == step.thread && at_edge_.thread == step.thread;
  const StepRecord record{.head = head_of<StepRecord>(Tag::kStep, numbering, has_totals ? kHasTotals : 0),
                          .index = step.index,
                          .begin = step.begin,
                          .end = end,
                          .thread = step.thread,
                          .cpu_time = timed ? at_edge_.used - at_step_begin_.used : kUnknownCpuTime};
  recording_.timeline().append(record, std::as_bytes(std::span(totals_)));
  last_step_end_ = end;
  if (recording() && step.begin != Ticks{}) retention_.step_recorded(numbering, {step.begin, end});
}

void ScheduleController::update(Ticks now) {
  const ErrnoGuard guard;
  const Nanos time = system_time(CLOCK_MONOTONIC);
  const StepPosition& position = steps_.position();
  if (const uint64_t commands = load_acquire(control_.changes); commands != commands_seen_) {
    if (const std::optional<ControlCommand> command = read_command(control_)) {
      plan_.apply(*command, position);
      commands_seen_ = commands;
    }
  }
  const JobState job{time, position, counted_events(), inside_ > 0, has_been_inside_, step_is_named_};
  WindowReason reason = plan_.decide(job);
  const bool following = follows_leader();
  if (following) {
    reason = load_acquire(leader_->window);
    last_window_end_ = std::max(last_window_end_.load(), load_acquire(leader_->last_window_end));
  }
  if (settings_.ranks.contains(rank())) {
    gpu_need_ = gpu_need_at(settings_.schedule, job, reason, header_.schedule_origin);
  } else {
    reason = WindowReason::kNone;
    gpu_need_ = GpuNeed::kNever;
  }
  store_release(header_.following, following ? leader_->pid : 0);
  store_release(header_.helper_of, is_helper() && !has_markers() ? leader_->pid : 0);
  store_release(header_.helpers_refused, load_acquire(control_.helpers_refused));
  recording_.pool().retain_as(following ? leader_->retention : header_.retention);
  // If a window's deadline passed while the program was idle, the window ends at the deadline.
  if (reason != header_.window)
    change_window(reason, reason == WindowReason::kNone ? std::min(now, deadline_.load()) : now);

  const ClockLine line(header_.first_anchor, {read_ticks(clock_), system_time(CLOCK_MONOTONIC)});
  deadline_ = following || plan_.deadline() == Nanos::max()
                  ? kNever
                  : read_ticks(clock_) + line.tick_count(plan_.deadline() - time);
  retention_.advance(position, now, line);
  store_position();
  switch_operators();
  if (!following) report_if_due(time);
}

// A rank is never a helper, even when the process that started it is also recording.
bool ScheduleController::is_helper() const {
  if (leader_ == nullptr || load_acquire(header_.rank_source) == RankSource::kProcessGroup) return false;
  const RankSource leaders = load_acquire(leader_->rank_source);
  return header_.rank_source == RankSource::kNone || leaders == RankSource::kProcessGroup ||
         (leaders == RankSource::kEnvironment && leader_->rank == header_.rank);
}

bool ScheduleController::follows_leader() const {
  return is_helper() && load_acquire(leader_->leads) != 0 && load_acquire(leader_->sealed) == Ticks{} &&
         !has_markers();
}

bool ScheduleController::has_markers() const {
  return steps_.position().source != StepSource::kNone || has_been_inside_;
}

int ScheduleController::rank() const { return load_acquire((is_helper() ? *leader_ : header_).rank); }

void ScheduleController::change_window(WindowReason reason, Ticks when) {
  const WindowReason closing = header_.window;
  when = std::max({when, header_.window_begin, header_.last_window_end});
  if (closing != WindowReason::kNone) {
    const auto flags = static_cast<uint8_t>(closing);
    recording_.timeline().append(
        WindowRecord{head_of<WindowRecord>(Tag::kWindow, 0, flags), {header_.window_begin, when}});
    closed_windows_.push_back({header_.window_begin, when});
    if (closed_windows_.size() > kRecentWindows) {
      closed_windows_[1].begin = closed_windows_[0].begin;
      closed_windows_.pop_front();
    }
    store_release(header_.last_window_end, when);
    last_window_end_ = std::max(last_window_end_.load(), when);
    report_wanted_ |= reason < closing && closing != WindowReason::kProvisional;
  }
  retention_.window_changed(closing, reason, when);
  store_release(header_.window_begin, when);
  store_release(header_.window, reason);
  window_open_ = reason != WindowReason::kNone;
  store_release(header_.window_changes, header_.window_changes + 1);
  recording_.pool().refresh_anchor();
}

void ScheduleController::store_position() {
  const StepPosition& position = steps_.position();
  // Ignore a helper's repeating ranges, because they are not the job's steps.
  depth_of_interest_ = is_helper() ? 0 : steps_.depth_of_interest();
  store_release(header_.step_marker, position.marker);
  store_release(header_.step_numbering, position.numbering);
  store_release(header_.step_begin, position.open.empty() ? Ticks{} : position.open.back().begin);
  store_release(header_.steps_begun, position.next);
  store_release(header_.step_source, position.source);
  if (header_.leads == 0 && has_markers()) {
    store_release(header_.leads, 1U);
    store_release(header_.window_changes, header_.window_changes + 1);
  }
}

void ScheduleController::switch_operators() {
  const bool looking =
      (step_may_be_operator_ || inside_may_be_operator_ || operator_needs_ > 0) && header_.following == 0;
  const bool wanted = recording() || looking || operator_marker_seen_;
  if (finished_ || operators_watched_ == wanted) return;
  operators_watched_ = wanted;
  ++switches_;
  hooks_.watch_operators(wanted);
}

void ScheduleController::report_if_due(Nanos now) {
  if (now >= next_timed_report_) {
    report_wanted_ |= !is_helper();
    // The flight recorder's window never closes, so refresh its report each time the job's age doubles.
    const bool is_flight_recorder = settings_.schedule.kind == ScheduleKind::kLast;
    next_timed_report_ = is_flight_recorder ? now + (now - header_.first_anchor.monotonic) : Nanos::max();
  }
  if (report_wanted_ && !finished_) report_wanted_ = !hooks_.make_report();
}

}  // namespace torchprof

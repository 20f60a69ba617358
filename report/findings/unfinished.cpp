// Finds a job that died, or that has made no progress for far longer than any earlier pause.
#include <fmt/ranges.h>

#include <csignal>

#include "collector/recording/markers.h"
#include "report/findings/evidence/places.h"
#include "report/findings/evidence/sampled_loop.h"
#include "report/findings/evidence/waiting_for_work.h"
#include "report/findings/rules.h"

namespace torchprof::rules::unfinished {
namespace {

using std::chrono::seconds;
using Kind = ProcessState::Kind;

// The shortest stall to report: in a span begun after the last step, elsewhere in a loop, and without a loop.
constexpr seconds kMinInSpan(5);
constexpr seconds kMinInLoop(30);
constexpr seconds kMinWithoutLoop(60);
constexpr seconds kLastMoments(1);
constexpr std::chrono::milliseconds kMinWaitingAtEnd(100);
constexpr int kTimesMedianStep = 20;
constexpr int kTimesLongest = 3;
constexpr int64_t kMinSteps = 3;
constexpr size_t kMaxThreads = 6;
constexpr size_t kMaxSpans = 4;

// A thread's open spans, outermost first.
using OpenSpans = std::vector<SpanPlace>;

// The process's main thread comes first.
std::vector<OpenSpans> open_spans(const Process& process) {
  std::map<std::pair<bool, int64_t>, OpenSpans> by_thread;
  for (uint32_t t = 0; t < process.tracks.size(); ++t) {
    const Track& track = process.tracks[t];
    for (uint32_t i = 0; i < track.spans.size(); ++i) {
      if (track.spans[i].unfinished) by_thread[{track.tid != process.pid, track.tid}].push_back({t, i});
    }
  }
  std::vector<OpenSpans> threads;
  for (auto& [thread, spans] : by_thread) {
    std::ranges::stable_sort(spans, {}, [&](SpanPlace place) { return process.span(place).start; });
    threads.push_back(std::move(spans));
  }
  return threads;
}

// Workers normally end by _exit or SIGTERM, and a forked rank may also end by _exit.
bool has_died(const Profile& profile, const Process& process) {
  const ProcessState& state = process.state;
  if (!state.ended_abruptly() || state.exit_status == 0) return false;
  if (&process != &profile.main()) return state.is(Kind::kKilled) && state.signal != SIGTERM;
  // So may a pool's worker, whose parent then finishes.
  const bool parent_finished = std::ranges::any_of(
      profile.processes, [](const Process& other) { return other.finished && other.state.exit_status == 0; });
  return !state.is(Kind::kVanished) || !state.may_be_forked || !(profile.world_size || parent_finished) ||
         !open_spans(process).empty();
}

bool was_asked_to_stop(const ProcessState& state) {
  return state.signal == SIGTERM || state.signal == SIGINT;
}

// A signal is the only way to stop a server.
bool is_stopped_server(const RuleContext& context, const Process& process) {
  const Profile& profile = context.profile;
  const ProcessState& state = process.state;
  if (&process != &profile.main() || !open_spans(process).empty()) return false;
  // SGLang's own shut-down kills its scheduler, at any time between two batches.
  if (!profile.loop.server.empty())
    return state.is(Kind::kVanished) || state.signal == SIGKILL || was_asked_to_stop(state);
  const SampledProcess* sampled = profile.samples.main();
  if (sampled == nullptr) return false;
  // The model may have a process of its own, which goes down with the process that answered the requests.
  if (state.is(Kind::kVanished) && !profile.requests.empty()) {
    const Request& last = profile.requests.back();
    const auto front = std::ranges::find(profile.processes, last.pid, &Process::pid);
    return front != profile.processes.end() && (front->finished || was_asked_to_stop(front->state)) &&
           sampled->life.end >= last.end + kMinWaitingAtEnd;
  }
  return was_asked_to_stop(state) && time_waiting_for_work(context, {sampled->life.end - kLastMoments,
                                                                     sampled->life.end}) >= kMinWaitingAtEnd;
}

// Returns the time since any span or step began or ended, if that is far longer than usual.
std::optional<Nanos> stall_time(const RuleContext& context) {
  const Profile& profile = context.profile;
  const std::vector<Step>& steps = profile.loop.steps;
  const Nanos last_step = steps.empty() ? profile.life.start : steps.back().end;
  Nanos last_seen = last_step;
  PerName<Nanos> longest(profile.names);
  std::vector<const Span*> open;
  each_span(profile.main(), [&](const Span& span) {
    last_seen = std::max(last_seen, span.unfinished ? span.start : span.end);
    if (span.unfinished) open.push_back(&span);
    if (!span.unfinished) longest[span.name] = std::max(longest[span.name], span.length());
  });
  const std::optional<LoopFigures>& loop = context.rank.loop;
  Nanos threshold = kMinWithoutLoop;
  const std::optional<Nanos> usual = loop ? loop->kinds.front().median : std::nullopt;
  if (loop && usual && loop->steps >= kMinSteps) {
    const bool in_span =
        std::ranges::any_of(open, [&](const Span* span) { return span->start >= last_step; });
    threshold = std::max<Nanos>(in_span ? kMinInSpan : kMinInLoop, *usual * kTimesMedianStep);
  }
  for (const StepRow& row : context.rank.steps) {
    if (!row.warmup)
      threshold = std::max(threshold,
                           (row.length.value_or(Nanos()) + row.gap_before.value_or(Nanos())) * kTimesLongest);
  }
  for (const Span* span : open) {
    if (profile.names[span->name].text.starts_with(kCompilingPrefix)) return std::nullopt;
    if (span->start >= last_step) threshold = std::max(threshold, longest[span->name] * kTimesLongest);
  }
  const Interval since{last_seen, std::max(last_seen, profile.life.end)};
  const Nanos stall = since.length() - (open.empty() ? time_waiting_for_work(context, since) : Nanos());
  return stall >= threshold ? std::optional(stall) : std::nullopt;
}

// Adds evidence on where each thread was. Returns the first thread's place, worded to end a title.
std::string add_threads(const Profile& profile, const ProcessAttribution& source, Finding& finding) {
  const Process& process = source.process();
  const std::string_view was = process.running() ? "is" : "was";
  const std::vector<OpenSpans> threads = open_spans(process);
  std::string where;
  for (size_t t = 0; t < std::min(threads.size(), kMaxThreads); ++t) {
    const OpenSpans& spans = threads[t];
    std::vector<std::string> names;
    if (spans.size() > kMaxSpans) names.emplace_back("...");
    for (size_t i = spans.size() - std::min(spans.size(), kMaxSpans); i < spans.size(); ++i)
      names.push_back(readable_name(profile.names[process.span(spans[i]).name].text, 80));
    const Span& innermost = process.span(spans.back());
    const int64_t tid = process.tracks[spans.back().track].tid;
    const std::optional<Frame> line = profile.stacks.users_line(source.origin(spans.back()).stack);
    add_evidence(finding, "{} {} inside {}{}{}.",
                 tid == process.pid ? "The main thread" : fmt::format("Thread {}", tid), was,
                 fmt::join(names, " > "), line ? ", entered" : "", places::at(line));
    if (!finding.line) finding.line = line;
    if (t > 0) continue;
    where = " inside " + names.back();
    finding.location = TimelineLocation{process.pid, tid, innermost};
  }
  if (threads.size() > kMaxThreads)
    add_evidence(finding, "Other threads with open spans: {}.", threads.size() - kMaxThreads);
  if (threads.empty()) add_evidence(finding, "No thread {} inside a recorded operator or range.", was);
  return where;
}

void add_last_operator(const RuleContext& context, const ProcessAttribution& source, Finding& finding) {
  const Profile& profile = context.profile;
  const Process& process = source.process();
  const auto track = std::ranges::find(process.tracks, process.pid, &Track::tid);
  if (track == process.tracks.end()) return;
  for (auto i = static_cast<uint32_t>(track->spans.size()); i-- > 0;) {
    const SpanPlace place{static_cast<uint32_t>(track - process.tracks.begin()), i};
    if (!source.origin(place).outermost) continue;
    const Span& span = track->spans[i];
    // An operator from before the last step, or before recording stopped, does not show where the job ended.
    if (span.unfinished || (!profile.loop.steps.empty() && span.end < profile.loop.steps.back().start))
      return;
    const std::optional<Frame> line = profile.stacks.users_line(source.origin(place).stack);
    add_evidence(finding, "The main thread's last recorded operator was {}{}.",
                 readable_name(profile.names[span.name].text, 80), places::at(line));
    if (!finding.line) finding.line = line;
    return;
  }
}

// A thread that stayed at one line for a while says more than an open span or an earlier operator.
void add_last_sample(const RuleContext& context, const Process& process, Finding& finding) {
  constexpr std::chrono::milliseconds kMinStay(500);
  const SampledProcess* sampled = context.profile.samples.of(process.pid);
  const SampledThread* thread = sampled == nullptr ? nullptr
                                : sampled->is_main ? context.phases.thread()
                                                   : sampled->thread(process.pid);
  if (thread == nullptr || thread->samples.empty()) return;
  LineTotals latest(context.phases.stacks());
  const Nanos end = std::ranges::max(thread->samples, {}, &Sample::end).end;
  RunPhases::each_sample(thread, {{end - kMinStay, end}},
                         [&](const Sample& sample, Nanos time) { latest.add(sample, time); });
  const std::vector<SampledLine> lines = latest.longest_first();
  if (lines.empty() || lines.front().time < kMinStay * 9 / 10) return;
  add_evidence(finding, "The latest Python samples are {} at {}.",
               lines.front().blocks() ? "blocked" : "running", readable_line(lines.front()));
  finding.line = lines.front().line;
  finding.library = lines.front().library;
}

std::string_view fix_for(const ProcessState& state) {
  if (state.signal == SIGKILL)
    return "SIGKILL often comes from the kernel's out-of-memory killer or a scheduler's limit: check dmesg "
           "and the job's limits. TORCHPROF_MEMORY=1 shows which lines hold tensors.";
  if (state.signal == SIGTERM || state.signal == SIGINT || state.signal == SIGHUP)
    return "Something asked the process to stop: a user, a scheduler's time limit, or a launcher after "
           "another process failed. Look for an earlier error.";
  if (state.is(Kind::kKilled))
    return "Read the program's last output, and run it with PYTHONFAULTHANDLER=1 for the Python stack of a "
           "crash.";
  return "Read the program's last output, and look for a kill, a crash or a call to os._exit near where the "
         "process stopped.";
}

}  // namespace

Findings find(const RuleContext& context) {
  const Profile& profile = context.profile;
  const auto dead = std::ranges::find_if(context.attribution, [&](const ProcessAttribution& source) {
    return has_died(profile, source.process()) && !is_stopped_server(context, source.process());
  });
  const bool died = dead != context.attribution.end();
  const std::optional<Nanos> stall = !died && profile.main().running() ? stall_time(context) : std::nullopt;
  if (!died && !stall) return {};
  const ProcessAttribution& source = died ? *dead : context.attribution.front();
  const Process& process = source.process();
  const bool is_main = &process == &profile.main();

  Finding finding;
  const std::string where = add_threads(profile, source, finding);
  add_last_operator(context, source, finding);
  add_last_sample(context, process, finding);
  if (is_main && context.rank.loop) {
    const std::optional<Nanos>& median = context.rank.loop->kinds.front().median;
    add_evidence(finding, "The last step to finish was step {}{}.", profile.loop.steps.back().index,
                 stall && median ? ", and a usual step takes " + readable_time(*median) : "");
  }
  if (stall) {
    finding.title =
        fmt::format("The job may be hung: it has shown no progress for {}{}.", readable_time(*stall), where);
    finding.fix =
        "Run `torchprof status` to see whether the job has progressed since, and each thread's current line.";
  } else {
    finding.title = fmt::format(
        "{} {}{}{}.", is_main ? "The job" : fmt::format("Helper process {}", process.pid),
        process.state.predicate(), !where.empty() && process.state.is(Kind::kExited) ? "," : "", where);
    finding.fix = fix_for(process.state);
  }
  return {finding};
}

}  // namespace torchprof::rules::unfinished

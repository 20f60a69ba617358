#include "report/findings/evidence/step_contrast.h"

#include "collector/recording/markers.h"
#include "report/findings/evidence/places.h"

namespace torchprof {
namespace {

// Both limits are shares of the slow step's extra time.
constexpr double kMinStall = 0.5;
constexpr double kMinMentioned = 0.1;
constexpr size_t kMaxMentioned = 3;

// A site without a name is the start or end of the step.
struct Site {
  std::optional<NameIndex> name;
  FrameIndex frame{};

  auto operator<=>(const Site&) const = default;
};

// An outermost operator, or the pause between `site` and `next`.
struct Activity {
  Site site;
  std::optional<Site> next;

  auto operator<=>(const Activity&) const = default;
};

struct Piece : Interval {
  Activity activity;
  InputsIndex inputs{};
  int64_t tid = 0;
};

// Splits a step into operators and the pauses between them. Autograd threads count as the step's thread.
std::vector<Piece> pieces_of(const RuleContext& context, const Step& step) {
  const ProcessAttribution& source = context.attribution.front();
  const std::vector<Track>& tracks = source.process().tracks;
  std::vector<Piece> calls;
  for (uint32_t t = 0; t < tracks.size(); ++t) {
    if (tracks[t].lane != 0 || tracks[source.caller_of(t).value_or(t)].tid != step.tid) continue;
    const std::vector<Span>& spans = tracks[t].spans;
    for (auto span = std::ranges::lower_bound(spans, step.start, {}, &Span::start);
         span != spans.end() && span->start < step.end; ++span) {
      const SpanPlace place{t, static_cast<uint32_t>(span - spans.begin())};
      if (!source.origin(place).outermost) continue;
      const Site site{span->name, context.profile.stacks.users_frame(source.origin(place).stack)};
      calls.push_back({{span->start, std::min(span->end, step.end)}, {site}, span->inputs, tracks[t].tid});
    }
  }
  std::ranges::stable_sort(calls, {}, &Piece::start);
  std::vector<Piece> pieces;
  Nanos until = step.start;
  Site last;
  for (Piece& call : calls) {
    if (call.end <= until) continue;
    call.start = std::max(call.start, until);
    pieces.push_back({{until, call.start}, {last, call.activity.site}, {}, step.tid});
    pieces.push_back(call);
    until = call.end;
    last = call.activity.site;
  }
  pieces.push_back({{until, step.end}, {last, Site()}, {}, step.tid});
  return pieces;
}

struct Difference {
  Piece longest;
  int64_t count = 0;
  int64_t usual_count = 0;
  Nanos time{};
  Nanos usual_time{};

  [[nodiscard]] Nanos extra() const { return time - usual_time; }
};

std::vector<Difference> differences(const std::vector<Piece>& slow, const std::vector<Piece>& usual) {
  std::map<Activity, Difference> all;
  for (const Piece& piece : slow) {
    Difference& difference = all[piece.activity];
    if (difference.count++ == 0 || piece.length() > difference.longest.length()) difference.longest = piece;
    difference.time += piece.length();
  }
  for (const Piece& piece : usual) {
    if (const auto found = all.find(piece.activity); found != all.end()) {
      ++found->second.usual_count;
      found->second.usual_time += piece.length();
    }
  }
  std::vector<Difference> rows = values_of(all);
  std::ranges::stable_sort(rows, std::greater(), &Difference::extra);
  return rows;
}

std::string describe(const Profile& profile, const Difference& row, bool usual_known) {
  const auto name = [&](const Site& site, std::string_view edge) {
    if (!site.name) return std::string(edge);
    return readable_name(profile.names[*site.name].text, 80) + places::at(profile.stacks.find(site.frame));
  };
  const auto& [site, next] = row.longest.activity;
  if (next) {
    return fmt::format(
        "The step spent {} outside any operator, between {} and {}{}.", readable_time(row.time),
        name(site, "the step's start"), name(*next, "the step's end"),
        row.usual_count > 0 ? ", compared with " + readable_time(row.usual_time) + " in a usual step" : "");
  }
  std::string usually = usual_known ? ", and does not run in a usual step" : "";
  if (row.usual_count > 0)
    usually = fmt::format(", compared with {} in {} in a usual step", readable_time(row.usual_time),
                          counted(row.usual_count, "call"));
  return fmt::format("{} took {} in {}{}.", name(site, ""), readable_time(row.time),
                     counted(row.count, "call"), usually);
}

// Returns whether most of the extra time was in a DataLoader's fetch.
bool contrast_ranges(const Profile& profile, const Step& slow, const Step& usual, Finding& finding) {
  if (!slow.ranges || !usual.ranges) return false;
  const Nanos extra = slow.length() - usual.length();
  bool fetching = false;
  std::vector<std::pair<Nanos, std::string>> rows;
  for (const StepRange& range : *slow.ranges) {
    const std::string& name = profile.names[range.name].text;
    const auto same = std::ranges::find(*usual.ranges, range.name, &StepRange::name);
    const bool is_new = same == usual.ranges->end();
    const Nanos more = range.total - (is_new ? Nanos() : same->total);
    const bool is_the_step = name == profile.loop.marker && range.total >= slow.length() * 99 / 100 &&
                             known_name_of(name) == KnownName::kNone;
    if (is_the_step || share_of(more, extra) < kMinMentioned) continue;
    fetching |= known_name_of(name) == KnownName::kFetch && share_of(more, extra) >= kMinStall;
    rows.emplace_back(
        more, fmt::format("The range {} took {}, {}.", readable_name(name, 80), readable_time(range.total),
                          is_new ? "and does not occur in a usual step"
                                 : "compared with " + readable_time(same->total) + " in a usual step"));
  }
  std::ranges::sort(rows, std::greater());
  for (const auto& [more, sentence] : first_n(rows, kMaxMentioned)) finding.evidence.push_back(sentence);
  return fetching;
}

}  // namespace

bool is_evenly_slower(const RuleContext& context, const Step& slow, const Step& usual) {
  if (!context.profile.recorded(slow) || !context.profile.recorded(usual)) return false;
  const std::vector<Piece> slow_pieces = pieces_of(context, slow);
  const std::vector<Piece> usual_pieces = pieces_of(context, usual);
  return std::ranges::equal(slow_pieces, usual_pieces, [&](const Piece& a, const Piece& b) {
    return a.activity == b.activity && a.inputs == b.inputs &&
           share_of(a.length() - b.length(), slow.length() - usual.length()) < kMinStall;
  });
}

void contrast_steps(const RuleContext& context, const Step& slow, const Step& usual, Finding& finding) {
  const Profile& profile = context.profile;
  const Nanos extra = slow.length() - usual.length();
  std::optional<bool> in_pause;
  if (profile.recorded(slow)) {
    const bool usual_known = profile.recorded(usual);
    const std::vector<Difference> rows =
        differences(pieces_of(context, slow), usual_known ? pieces_of(context, usual) : std::vector<Piece>());
    for (size_t i = 0; i < std::min(rows.size(), kMaxMentioned); ++i) {
      if (i == 0 || share_of(rows[i].extra(), extra) >= kMinMentioned)
        finding.evidence.push_back(describe(profile, rows[i], usual_known));
    }
    const Piece& worst = rows.front().longest;
    const auto& [site, next] = worst.activity;
    in_pause = next.has_value();
    finding.line = profile.stacks.find(site.frame == FrameIndex::kNone && next ? next->frame : site.frame);
    finding.location = TimelineLocation{profile.main().pid, worst.tid, worst};
  }
  const bool fetching = contrast_ranges(profile, slow, usual, finding);
  std::string_view suspects = "logging, a checkpoint, garbage collection or a wait";
  if (slow.cpu_time && usual.cpu_time) {
    add_evidence(
        finding,
        "The step's thread was on a CPU for {} and waiting for {}, compared with {} and {} in a usual step.",
        readable_time(*slow.cpu_time), readable_time(slow.length() - *slow.cpu_time),
        readable_time(*usual.cpu_time), readable_time(usual.length() - *usual.cpu_time));
    suspects = share_of(*slow.cpu_time - *usual.cpu_time, extra) >= kMinStall
                   ? "extra work, such as garbage collection, logging or a checkpoint"
                   : "a wait, such as for a file, a lock, a sleep, another process or a free CPU";
  }
  if (fetching) {
    finding.fix =
        "The step waited for its batch. If that happens at the start of each epoch, pass "
        "persistent_workers=True to the DataLoader; otherwise look for slow samples or storage.";
  } else if (!in_pause) {
    finding.fix = fmt::format(
        "Look for {}. This step was only timed, not recorded. Set TORCHPROF_SCHEDULE=last=20 to record the "
        "slowest steps in full, with their source lines.",
        suspects);
  } else if (*in_pause) {
    finding.fix = fmt::format(
        "Check the code in the pause between operators for {}. Do that less often or in the background.",
        suspects);
  } else {
    finding.fix =
        "Find out why these operators took longer in this step: a larger input, a new shape to tune for, "
        "occasional work or a wait for another rank. Even out the inputs, or do the extra work less often.";
  }
}

}  // namespace torchprof

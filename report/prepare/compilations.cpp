#include "report/prepare/compilations.h"

#include "collector/recording/markers.h"
#include "report/prepare/nesting.h"

namespace torchprof {
namespace {

// Ours, and then PyTorch's as its versions have named them.
constexpr auto kCompilingRanges = std::to_array<std::string_view>(
    {"torch.compile: *", "entire_frame_compile*", "backward._backward_impl*", "*compile_inner (dynamo_timed)",
     "compile_fx.<locals>.bw_compiler (dynamo_timed)"});

Compilation compilation_of(const Span& span, int64_t tid, std::string_view name) {
  return {span, tid,
          std::string(name.starts_with(kCompilingPrefix) ? name.substr(kCompilingPrefix.size()) : ""),
          span.stack};
}

// One that began before the compiler was hooked shows from its first operator until the program's next.
Span range_from(const Track& track, size_t first, Nanos limit, const Stacks& stacks) {
  const Span& opening = track.spans[first];
  Span range{opening};
  range.stack = opening.stack;
  for (size_t i = first + 1; i < track.spans.size() && track.spans[i].start < limit; ++i) {
    const Span& span = track.spans[i];
    if (span.start < range.end) continue;
    if (!stacks.is_compiling(span.stack)) return range.end = span.start, range;
    range.end = span.end;
  }
  return range;
}

}  // namespace

void separate_compilations(Process& process, Profile& profile) {
  const NameIndex unnamed =
      profile.names.intern(std::string(kCompilingPrefix).append(kUnseenStart), SpanKind::kRange);
  PerName<char> compiles(profile.names);
  for (uint32_t i = 0; i < profile.names.size(); ++i) {
    const auto matches = [&](std::string_view pattern) {
      return matches_pattern(pattern, profile.names[NameIndex{i}].text);
    };
    compiles[NameIndex{i}] = std::ranges::any_of(kCompilingRanges, matches) ? 1 : 0;
  }
  std::map<std::pair<Nanos, int64_t>, Compilation> all;
  for (const Compilation& listed : process.compilations) all[{listed.start, listed.tid}] = listed;
  for (Track& track : process.tracks) {
    Nanos compiling_until = Nanos::min();
    std::vector<bool> dropped(track.spans.size());
    for (size_t i = 0; i < track.spans.size(); ++i) {
      Span& span = track.spans[i];
      const bool inside = span.start < compiling_until;
      dropped[i] = inside && profile.names[span.name].kind == SpanKind::kOperator;
      if (!inside && (compiles[span.name] != 0 || profile.stacks.is_compiling(span.stack))) {
        Compilation found = compilation_of(span, track.tid, profile.names[span.name].text);
        if (compiles[span.name] == 0) {
          span = range_from(track, i, span.parent == kNoParent ? Nanos::max() : track.spans[span.parent].end,
                            profile.stacks);
          span.name = unnamed;
          found = {span, track.tid, std::string(kUnseenStart), span.stack};
        }
        // Under torch.profiler, some versions make it an operator.
        span.name = profile.names.intern(profile.names[span.name].text, SpanKind::kRange);
        all.try_emplace({span.start, track.tid}, found).first->second.end = span.end;
        compiling_until = span.end;
      }
    }
    if (compiling_until == Nanos::min()) continue;
    std::erase_if(track.spans, [&](const Span& span) { return dropped[&span - track.spans.data()]; });
    if (track.lane == 0) set_parents(track.spans);
  }
  process.compilations.clear();
  for (const auto& [key, compilation] : all) process.compilations.push_back(compilation);
}

}  // namespace torchprof

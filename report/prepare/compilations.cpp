#include "report/prepare/compilations.h"

#include <set>

#include "collector/recording/markers.h"
#include "report/io/readable.h"
#include "report/prepare/nesting.h"

namespace torchprof {
namespace {

// Names of compilation ranges: torchprof's first, then those of various PyTorch versions.
constexpr auto kCompilingRanges = std::to_array<std::string_view>(
    {"torch.compile: *", "entire_frame_compile*", "backward._backward_impl*", "*compile_inner (dynamo_timed)",
     "compile_fx.<locals>.bw_compiler (dynamo_timed)"});

// Replaces the function in a range's name if the start of the compilation was not recorded.
constexpr std::string_view kUnseenStart = "unseen start";

// Builds the range for a compilation that began before the compiler was hooked. The range runs from the
// compiler's first operator to the program's next operator.
Span range_from(const Track& track, size_t first, Nanos limit, const Stacks& stacks) {
  const Span& opening = track.spans[first];
  Span range{opening};
  range.stack = opening.stack;
  for (size_t i = first + 1; i < track.spans.size() && track.spans[i].start < limit; ++i) {
    const Span& span = track.spans[i];
    if (span.start < range.end) continue;
    const bool compiling = stacks.is_compiling(span.stack);
    range.end = compiling ? span.end : span.start;
    if (!compiling) break;
  }
  return range;
}

}  // namespace

void read_compilation_name(std::string_view range_name, Compilation& compilation) {
  constexpr std::string_view kBeforeId = ") as ";
  if (!range_name.starts_with(kCompilingPrefix)) return;
  const std::string_view text = range_name.substr(kCompilingPrefix.size());
  const size_t id = text.rfind(kBeforeId);
  compilation.start_seen = text != kUnseenStart;
  if (compilation.start_seen)
    compilation.function = short_name(text.substr(0, id == std::string_view::npos ? id : id + 1));
  if (id == std::string_view::npos) return;
  compilation.id = short_name(text.substr(id + kBeforeId.size()));
  compilation.is_recompilation = !compilation.id.ends_with("/0");
}

void separate_compilations(Process& process, Profile& profile) {
  const NameIndex unnamed =
      profile.names.intern(std::string(kCompilingPrefix).append(kUnseenStart), SpanKind::kRange);
  NameCache compiles(profile.names, [](std::string_view name) {
    return std::ranges::any_of(kCompilingRanges,
                               [&](auto pattern) { return matches_pattern(pattern, name); });
  });
  std::map<std::pair<Nanos, int64_t>, Compilation> all;
  for (const Compilation& listed : process.compilations) all[{listed.start, listed.tid}] = listed;
  for (Track& track : process.tracks) {
    Nanos compiling_until = Nanos::min();
    std::vector<bool> dropped(track.spans.size());
    for (size_t i = 0; i < track.spans.size(); ++i) {
      Span& span = track.spans[i];
      const bool inside = span.start < compiling_until;
      dropped[i] = inside && profile.names[span.name].kind == SpanKind::kOperator;
      if (!inside && (compiles[span.name] || profile.stacks.is_compiling(span.stack))) {
        if (!compiles[span.name]) {
          span = range_from(track, i, span.parent == kNoParent ? Nanos::max() : track.spans[span.parent].end,
                            profile.stacks);
          span.name = unnamed;
        }
        Compilation found{span, track.tid, span.stack};
        read_compilation_name(profile.names[span.name].text, found);
        // Under torch.profiler, some PyTorch versions record the compilation as an operator.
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
  std::set<std::string> compiled;
  for (auto& [key, compilation] : all) {
    // Without Dynamo's id, a function's second compilation shows that it was recompiled.
    if (compilation.id.empty() && compilation.function.ends_with(')'))
      compilation.is_recompilation = !compiled.insert(compilation.function).second;
    process.compilations.push_back(compilation);
  }
}

}  // namespace torchprof

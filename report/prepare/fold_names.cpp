#include "report/prepare/fold_names.h"

#include <fmt/ranges.h>

#include <cctype>

#include "collector/base/text.h"
#include "collector/recording/markers.h"
#include "collector/recording/server_steps.h"
#include "report/io/readable.h"

namespace torchprof {
namespace {

// Larger than a model's count of layers or experts, so that their numbered names keep separate rows.
constexpr size_t kMaxNamesOfPattern = 500;
// These two limits apply to operators and to ranges separately.
constexpr size_t kMaxNames = 2000;
constexpr size_t kMaxTextBytes = 500'000;
constexpr size_t kMaxPatternsNamed = 3;

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }
bool is_hex_digit(char letter) { return std::isxdigit(static_cast<unsigned char>(letter)) != 0; }
bool is_word_part(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

// Hex words are ids even without a digit, as in a UUID. A long word with a digit counts as a random token.
bool is_id(std::string_view word) {
  const bool has_digit = std::ranges::any_of(word, is_digit);
  return std::ranges::all_of(word, is_hex_digit) ? has_digit || word.size() >= 4
                                                 : has_digit && word.size() >= 16;
}

// A name split into its fields (ids and numbers) and the fixed text around them.
struct Parts {
  std::string pattern;  // has kField in place of each field
  std::vector<std::string_view> fields;
};
constexpr char kField = '\xff';  // never in valid UTF-8

Parts parts_of(std::string_view name) {
  Parts parts;
  const auto take_while = [&](bool (*belongs)(char)) {
    return name.substr(0, static_cast<size_t>(std::ranges::find_if_not(name, belongs) - name.begin()));
  };
  for (bool word_begins = true; !name.empty();) {
    const bool is_address = word_begins && name.starts_with("0x");
    if (is_address) {
      parts.pattern += "0x";
      name.remove_prefix(2);
    }
    std::string_view field = word_begins ? take_while(is_word_part) : std::string_view();
    if (!is_id(field)) field = take_while(is_digit);
    if (!field.empty()) {
      parts.pattern += kField;
      parts.fields.push_back(field);
      name.remove_prefix(field.size());
    } else if (!name.empty()) {
      word_begins = !is_word_part(name.front());
      parts.pattern += name.front();
      name.remove_prefix(1);
    }
  }
  return parts;
}

// The names that share a pattern.
struct Family {
  std::vector<std::string_view> fields;  // "*" for a field that differs between names
  std::vector<NameIndex> members;

  void add(NameIndex index, const Parts& parts) {
    if (members.empty()) fields = parts.fields;
    members.push_back(index);
    for (size_t i = 0; i < fields.size(); ++i) {
      if (fields[i] != parts.fields[i]) fields[i] = "*";
    }
  }
  [[nodiscard]] std::string name(std::string_view pattern) const {
    std::string text;
    auto field = fields.begin();
    for (const char letter : pattern) letter == kField ? text += * field++ : text += letter;
    return text;
  }
};

void each_span_of_rank(Profile& profile, auto visit) {
  for (Process& process : profile.processes) {
    each_span(process, visit);
    for (Process& captures : process.graph_captures) each_span(captures, visit);
  }
}

// Maps each name used by a span or a step's totals to its index in `folded`.
struct Renaming {
  explicit Renaming(const Names& names) : to(names) {}

  Names folded;
  PerName<std::optional<NameIndex>> to;
  std::vector<std::string> notices;
};

std::vector<NameIndex> names_on_host(Profile& profile) {
  PerName<char> used(profile.names);
  each_span_of_rank(profile, [&](const Span& span) { used[span.name] = 1; });
  for (const Step& step : profile.loop.steps) {
    if (!step.ranges) continue;
    for (const StepRange& range : *step.ranges) used[range.name] = 1;
  }
  std::vector<NameIndex> indices;
  for (uint32_t i = 0; i < profile.names.size(); ++i) {
    if (used[NameIndex{i}] != 0) indices.push_back(NameIndex{i});
  }
  return indices;
}

std::string describe_families(std::vector<std::pair<size_t, std::string>> families) {
  std::ranges::sort(families, std::greater());
  std::vector<std::string> named;
  for (const auto& [count, name] : first_n(families, kMaxPatternsNamed))
    named.push_back(fmt::format("'{}' stands for {} names", readable_name(name), count));
  const size_t others = families.size() - named.size();
  return fmt::format(
      "Names that differ only in a number or an id share a row: {}{}. The trace has the exact names.",
      fmt::join(named, ", "), others == 0 ? "" : fmt::format(", and there are {} more such rows", others));
}

void fold_patterns(const Names& names, const std::vector<NameIndex>& used, Renaming& renaming) {
  const auto key_of = [](const Name& name, const Parts& parts) {
    return hash_text(parts.pattern, static_cast<uint64_t>(name.kind));
  };
  // Counted by hash first, so that a million names with a pattern each cost little.
  std::unordered_map<uint64_t, uint32_t> counts;
  for (const NameIndex index : used) ++counts[key_of(names[index], parts_of(names[index].text))];
  std::erase_if(counts, [](const auto& entry) { return entry.second <= kMaxNamesOfPattern; });
  std::map<std::pair<std::string, SpanKind>, Family> families;
  for (const NameIndex index : used) {
    const Parts parts = parts_of(names[index].text);
    if (counts.contains(key_of(names[index], parts)))
      families[{parts.pattern, names[index].kind}].add(index, parts);
  }
  std::vector<std::pair<size_t, std::string>> reported;
  for (const auto& [key, family] : families) {
    const std::string text = family.name(key.first);
    const NameIndex folded = renaming.folded.intern(text, key.second);
    for (const NameIndex member : family.members) renaming.to[member] = folded;
    // ProfilerStep#N names are in every trace with steps and are not the user's, so they need no notice.
    if (known_name_of(text) != KnownName::kProfilerStep) reported.emplace_back(family.members.size(), text);
  }
  if (!reported.empty()) renaming.notices.push_back(describe_families(std::move(reported)));
}

bool is_batch_name(const Name& name) {
  return name.kind == SpanKind::kRange && server_step_of(name.text) != nullptr;
}

// Analyses recognize PyTorch's own names by their text, so those names have priority over others.
bool is_pytorch_name(const Name& name) {
  const std::string_view text = name.text;
  if (name.kind == SpanKind::kRange) return known_name_of(name.text) != KnownName::kNone;
  return text.starts_with("aten::") || text.starts_with("c10d::") || text.starts_with(kEnginePrefix);
}

// Keeps the names of `kind` with the most time among those not yet folded, and merges the others into one.
void fold_rest(const Names& names, std::vector<NameIndex> rest, const PerName<Nanos>& times, SpanKind kind,
               Renaming& renaming) {
  std::erase_if(rest, [&](NameIndex index) { return names[index].kind != kind || renaming.to[index]; });
  const PerName<int> priority(names, [](const Name& name) { return is_pytorch_name(name) ? 1 : 0; });
  std::ranges::stable_sort(rest, std::greater(),
                           [&](NameIndex index) { return std::pair(priority[index], times[index]); });
  const char* plural = kind == SpanKind::kRange ? "ranges" : "operators";
  const std::string other = fmt::format("(other {})", plural);
  size_t kept = 0;
  size_t bytes = 0;
  for (const NameIndex index : rest) {
    const std::string& text = names[index].text;
    const bool fits = kept < kMaxNames && bytes + text.size() <= kMaxTextBytes;
    kept += fits ? 1 : 0;
    bytes += fits ? text.size() : 0;
    renaming.to[index] = renaming.folded.intern(fits ? text : other, kind);
  }
  if (kept == rest.size()) return;
  renaming.notices.push_back(fmt::format(
      "There are too many names of {} to list. The {} with the least time share the row '{}'. The "
      "trace has the exact names.",
      plural, rest.size() - kept, other));
}

// A step has only per-name totals, so nested ranges that fold together count twice, capped at its length.
void merge_ranges(std::vector<StepRange>& ranges, Nanos step_length) {
  std::map<NameIndex, StepRange> merged;
  for (const StepRange& range : ranges) {
    StepRange& sum = merged.try_emplace(range.name, StepRange{range.name}).first->second;
    sum.calls += range.calls;
    sum.total = std::max(range.total, std::min(sum.total + range.total, step_length));
  }
  ranges = values_of(merged);
}

void rename(Profile& profile, Renaming& renaming) {
  const Names& names = profile.names;
  const auto renamed = [&](NameIndex index) {
    std::optional<NameIndex>& known = renaming.to[index];
    if (!known) known = renaming.folded.intern(names[index].text, names[index].kind);
    return *known;
  };
  each_span_of_rank(profile, [&](Span& span) {
    const NameIndex exact = std::exchange(span.name, renamed(span.name));
    if (renaming.folded[span.name].text != names[exact].text)
      span.exact_name = (static_cast<uint32_t>(exact) + 1) & kExactNameMask;
  });
  for (Step& step : profile.loop.steps) {
    if (!step.ranges) continue;
    for (StepRange& range : *step.ranges) range.name = renamed(range.name);
    merge_ranges(*step.ranges, step.start_known ? step.length() : Nanos::max());
  }
  // Kernels are classified by name, so GPU names stay unchanged even if a span with that name was folded.
  const auto keep = [&](NameIndex& index) {
    index = renaming.folded.intern(names[index].text, names[index].kind);
  };
  for (Process& process : profile.processes) {
    for (CudaCall& call : process.gpu.calls) keep(call.name);
    for (DeviceEvent& event : process.gpu.events) {
      keep(event.name);
      if (event.captured_operator) event.captured_operator = renamed(*event.captured_operator);
    }
  }
  profile.exact_names = std::exchange(profile.names, std::move(renaming.folded)).release();
}

}  // namespace

void fold_names(Profile& profile) {
  const Names& names = profile.names;
  const size_t text_bytes = sum_of(names, [](const Name& name) { return name.text.size(); });
  const bool has_batches = std::ranges::any_of(names, is_batch_name);
  if (names.size() <= kMaxNamesOfPattern && text_bytes <= kMaxTextBytes && !has_batches) return;
  std::vector<NameIndex> used = names_on_host(profile);
  PerName<Nanos> times(names);
  each_span_of_rank(profile, [&](const Span& span) { times[span.name] += span.length(); });
  Renaming renaming(names);
  // The numbers in these names are attributes of the steps.
  std::erase_if(used, [&](NameIndex index) {
    if (!is_batch_name(names[index])) return false;
    renaming.to[index] = renaming.folded.intern(without_numbers(names[index].text), SpanKind::kRange);
    return true;
  });
  fold_patterns(names, used, renaming);
  for (const SpanKind kind : {SpanKind::kOperator, SpanKind::kRange})
    fold_rest(names, used, times, kind, renaming);
  if (renaming.folded.size() == used.size() && renaming.notices.empty() && !has_batches) return;
  rename(profile, renaming);
  std::ranges::move(renaming.notices, std::back_inserter(profile.notices));
}

}  // namespace torchprof

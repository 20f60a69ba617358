#include <fmt/format.h>

#include <filesystem>

#include "collector/recording/markers.h"
#include "launcher/cli/messages.h"
#include "launcher/commands/commands.h"
#include "launcher/inspect/output.h"
#include "launcher/runs/open_input.h"
#include "report/diff/print.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

std::optional<double> parse_limit(std::string_view given) {
  if (given.empty()) return std::nullopt;
  const std::string_view text = trim(given);
  const std::optional<double> percent =
      parse_number<double>(trim(text.substr(0, text.size() - (text.ends_with('%') ? 1 : 0))));
  if (!percent || !(*percent >= 0 && *percent < 1e6))
    throw UsageError(fmt::format("--fail-over takes a percentage, such as 5%, not '{}'", given));
  return *percent / 100;
}

bool wants_html(const DiffOptions& options) {
  const std::string format = lower_case(options.format);
  if (format.empty()) return matches_pattern("*.htm*", lower_case(base_name(options.output)));
  if (format != "text" && format != "html")
    throw UsageError("--format takes text or html, not '" + options.format + "'");
  return format == "html";
}

void check_output(const DiffOptions& options) {
  for (const std::string& input : {options.before, options.after}) {
    std::error_code missing;
    if (fs::equivalent(input, options.output, missing)) throw UsageError("-o would replace " + input);
  }
}

void write_output(const std::string& text, const std::string& path) try {
  inspector::Output output(inspector::Format::kTable, std::nullopt, path);
  output.write_raw(text);
  output.finish();
} catch (const inspector::BrokenPipe&) {
  return;  // a closed pipe must not skip the --fail-over check
}

}  // namespace

void diff(const DiffOptions& options) {
  const std::optional<double> limit = parse_limit(options.fail_over);
  const bool html = wants_html(options);
  check_output(options);
  const RunStats before = run_stats_of(open_input({options.before}));
  const Comparison comparison = compare(before, run_stats_of(open_input({options.after})), limit);
  write_output(html ? comparison_page(comparison) : comparison_text(comparison), options.output);
  const Verdict& verdict = comparison.verdict;
  if (verdict.gate == GateResult::kFail) throw GateFailure(verdict.sentence);
  // A CI log must not look like a pass when the comparison itself goes to a file.
  if (verdict.gate == GateResult::kInconclusive) complain(verdict.sentence);
}

}  // namespace torchprof

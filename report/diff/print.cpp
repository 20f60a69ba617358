#include "report/diff/print.h"

#include <fmt/format.h>

#include "collector/base/text.h"
#include "report/io/html.h"
#include "report/io/readable.h"
#include "report/model/lists.h"

// The text of diff.css, embedded by cmake/embed.cmake.
extern "C" const char torchprof_diff_style[];

namespace torchprof {
namespace {

std::string signed_time(Nanos time) {
  return (time < Nanos() ? "-" : "+") + readable_time(std::chrono::abs(time));
}

std::string calls_of(const Change& row) {
  if (row.calls_before + row.calls_after == 0) return "";
  const auto format_count = [](double calls) {
    return fmt::format(fmt::runtime(calls < 1000 ? "{:.3g}" : "{:.0f}"), calls);
  };
  const std::string before = format_count(row.calls_before);
  const std::string after = format_count(row.calls_after);
  return before == after ? after : before + " to " + after;
}

std::vector<ChangeTable> tables_of(const Comparison& comparison) {
  std::vector<ChangeTable> tables = comparison.tables;
  const auto steps = transformed(comparison.steps, [](const StepChange& step) {
    return Change{step.kind, step.before, step.after, static_cast<double>(step.steps_before),
                  static_cast<double>(step.steps_after)};
  });
  tables.insert(tables.begin(), ChangeTable{"Mean step", steps, "steps"});
  return tables;
}

std::vector<std::pair<std::string, std::string>> findings_of(const Comparison& comparison) {
  std::vector<std::pair<std::string, std::string>> lines;
  for (const auto& [label, findings] :
       {std::pair("New in B", &comparison.new_findings), {"Gone from B", &comparison.fixed_findings}}) {
    for (const Finding& finding : *findings)
      lines.emplace_back(fmt::format("{}: {}", label, finding.id), finding.title);
  }
  return lines;
}

std::string escaped(std::string_view text) { return html_text(printable(text)); }

std::string table_html(const ChangeTable& table) {
  const bool of_steps = table.count_heading == "steps";
  Nanos largest(1);  // the change that a full-length bar stands for
  for (const Change& row : table.rows)
    largest = std::max(largest, of_steps ? std::max(row.before, row.after) : std::chrono::abs(row.growth()));
  std::string html =
      fmt::format(R"(<section><h2>{}</h2><div tabindex="0"><table><tr><th><th>A<th>B<th>change<th><th>{})",
                  escaped(table.title), table.count_heading);
  for (const Change& row : table.rows) {
    html += fmt::format(
        "\n<tr><th scope=\"row\"><bdi>{}</bdi><td>{}<td>{}<td>{}<td><span class=\"{}\" "
        "style=\"width:{:.1f}%\"></span><td>{}",
        escaped(readable_name(row.name, 200)), readable_time(row.before), readable_time(row.after),
        signed_time(row.growth()), row.growth() > Nanos() ? "more" : "less",
        50 * std::abs(share_of(row.growth(), largest)), calls_of(row));
  }
  return html + "</table></div></section>\n";
}

}  // namespace

std::string comparison_text(const Comparison& comparison) {
  std::string text = fmt::format("{}\n\nA: {}\nB: {}\n", printable(comparison.verdict.sentence),
                                 printable(comparison.before), printable(comparison.after));
  for (const auto& [label, title] : findings_of(comparison))
    text += fmt::format("{}. {}\n", label, printable(title));
  constexpr std::string_view kRow = "{:>10} {:>10} {:>10} {:>14}  {}\n";
  for (const ChangeTable& table : tables_of(comparison)) {
    text += fmt::format("\n{}\n", table.title) +
            fmt::format(kRow, "A", "B", "change", table.count_heading, "name");
    for (const Change& row : table.rows)
      text += fmt::format(kRow, readable_time(row.before), readable_time(row.after),
                          signed_time(row.growth()), calls_of(row), readable_name(row.name, 80));
  }
  if (!comparison.notices.empty()) text += "\n";
  for (const std::string& notice : comparison.notices) text += printable(notice) + "\n";
  return text;
}

std::string comparison_page(const Comparison& comparison) {
  std::string html = fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>torchprof diff</title>
<link rel="icon" href="data:,">
<style>{}</style>
<main>
<h1>{}</h1>
<p>A is <bdi>{}</bdi>, and B is <bdi>{}</bdi>.</p>
)",
                                 torchprof_diff_style, escaped(comparison.verdict.sentence),
                                 escaped(comparison.before), escaped(comparison.after));
  for (const auto& [label, title] : findings_of(comparison))
    html += fmt::format("<section><h2>{}</h2>{}</section>\n", label, escaped(title));
  for (const ChangeTable& table : tables_of(comparison)) html += table_html(table);
  for (const std::string& notice : comparison.notices) html += fmt::format("<p>{}</p>\n", escaped(notice));
  return html + "</main>\n</html>\n";
}

}  // namespace torchprof

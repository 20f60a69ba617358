#include "launcher/inspect/inspect.h"

#include "launcher/cli/messages.h"
#include "launcher/inspect/commands.h"
#include "launcher/runs/find_run.h"
#include "report/read/trace/load_traces.h"

namespace torchprof::inspector {
namespace {

namespace fs = std::filesystem;
constexpr size_t kMaxNotices = 5;

Format choose_format(const InspectOptions& options) {
  if (!options.format.empty()) return Format(choose("--format", options.format, {"table", "csv", "json"}));
  const std::string name = lower_case(options.output);
  return name.ends_with(".csv") ? Format::kCsv : name.ends_with(".json") ? Format::kJson : Format::kTable;
}

std::optional<size_t> parse_limit(const std::string& text) {
  if (text.empty()) return std::nullopt;
  const std::optional<size_t> limit = parse_number<size_t>(trim(text));
  if (!limit) throw UsageError("--limit takes a number of rows, or 0 for all, not '" + text + "'");
  return *limit == 0 ? SIZE_MAX : *limit;
}

void check_output_is_not_input(const fs::path& output, const std::vector<std::string>& paths) {
  std::error_code missing;
  const auto refuse = [&] {
    return UsageError(output.string() + " is part of the input; choose another output file with -o");
  };
  for (const std::string& path : paths.empty() ? std::vector<std::string>{""} : paths) {
    if (means_run(path)) {
      const fs::path recording = find_run(path) / "recording";
      for (const fs::path& file : {fs::absolute(output), fs::weakly_canonical(output, missing)}) {
        if (fs::equivalent(file.parent_path(), recording, missing)) throw refuse();
      }
    } else {
      for (const TracePath& file : list_traces({path})) {
        if (fs::equivalent(output, file.path, missing)) throw refuse();
      }
    }
  }
}

// Accepts `why PATH NAME` as well as `why NAME PATH`, and likewise for `sql`, by checking which argument
// exists on disk.
void put_name_first(InspectOptions& options) {
  std::error_code missing;
  if (options.paths.empty() || !fs::exists(options.name, missing) ||
      fs::exists(options.paths.back(), missing))
    return;
  options.paths.insert(options.paths.begin(), options.name);
  options.name = options.paths.back();
  options.paths.pop_back();
}

void show_notices(const std::vector<std::string>& notices) {
  for (size_t i = 0; i < std::min(notices.size(), kMaxNotices); ++i) complain(notices[i]);
  if (notices.size() > kMaxNotices)
    complain("... and " + std::to_string(notices.size() - kMaxNotices) + " more notices");
}

}  // namespace

size_t choose(std::string_view flag, const std::string& given,
              std::initializer_list<std::string_view> allowed) {
  const auto* found = std::ranges::find(allowed, lower_case(trim(given)));
  if (found != allowed.end()) return static_cast<size_t>(found - allowed.begin());
  std::string words;
  for (const std::string_view& word : allowed)
    words.append(words.empty() ? "" : &word + 1 == allowed.end() ? " or " : ", ").append(word);
  throw UsageError(std::string(flag) + " takes " + words + ", not '" + given + "'");
}

int inspect(InspectCommand command, InspectOptions options) {
  if (command == InspectCommand::kWhy || command == InspectCommand::kSql) put_name_first(options);
  Query query(options);
  Output output(choose_format(options), parse_limit(options.limit), options.output);
  if (output.is_file()) check_output_is_not_input(options.output, options.paths);
  try {
    std::array{list, top, events, why, what_if, sql, export_run}.at(static_cast<size_t>(command))(
        options, query, output);
    output.finish();
  } catch (const BrokenPipe&) {
    return 0;
  } catch (const NoMatch& failure) {
    show_notices(query.notices());
    complain(failure.what());
    for (const std::string& name : failure.suggestions) fprintf(stderr, "  %s\n", printable(name).c_str());
    return 1;
  }
  show_notices(query.notices());
  return 0;
}

}  // namespace torchprof::inspector

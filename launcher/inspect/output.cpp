#include "launcher/inspect/output.h"

#include <fmt/format.h>
#include <sys/ioctl.h>

#include "launcher/cli/messages.h"
#include "report/io/csv.h"
#include "report/io/readable.h"
#include "report/model/lists.h"

namespace torchprof::inspector {
namespace {

namespace fs = std::filesystem;
constexpr size_t kBufferBytes = 1 << 16;
constexpr size_t kDefaultTerminalWidth = 120;
constexpr size_t kMinNameWidth = 40;
constexpr size_t kMaxPadding = 60;  // keeps one long cell from pushing later columns off the screen

size_t display_width(std::string_view text) {
  return static_cast<size_t>(std::ranges::count_if(text, [](char c) { return (c & 0xc0) != 0x80; }));
}

std::string for_text(const Cell& cell, bool keeps_digits) {
  if (const auto* text = std::get_if<std::string>(&cell)) return printable(*text);
  if (const auto* number = std::get_if<int64_t>(&cell)) return std::to_string(*number);
  if (const auto* number = std::get_if<double>(&cell))
    return keeps_digits && std::abs(*number) >= 1 ? fmt::format("{:.3f}", *number)
                                                  : fmt::format("{:.4g}", *number);
  if (const auto* flag = std::get_if<bool>(&cell)) return *flag ? "yes" : "no";
  if (const auto* time = std::get_if<Nanos>(&cell)) return *time == Nanos() ? "0" : readable_time(*time);
  if (const auto* at = std::get_if<Instant>(&cell))
    return fmt::format("{:.3f} ms", static_cast<double>(at->since_start.count()) / 1e6);
  if (const auto* share = std::get_if<Share>(&cell)) return fmt::format("{:.1f}%", 100 * share->fraction);
  return "-";
}

std::string for_json(const Cell& cell) {
  if (std::holds_alternative<std::monostate>(cell)) return "null";
  const auto* given = std::get_if<std::string>(&cell);
  const auto* nested = std::get_if<JsonText>(&cell);
  if (given == nullptr && nested == nullptr) return format_scalar(cell);
  // JSON allows unescaped DEL and C1 control characters, but a terminal would act on them.
  const std::string text = nested != nullptr ? nested->text : json_string(valid_utf8(*given));
  std::string safe;
  for (size_t i = 0; i < text.size(); ++i) {
    const bool c1_control = text[i] == '\xc2' && static_cast<uint8_t>(text[i + 1]) < 0xa0;
    if (c1_control) ++i;
    if (c1_control || text[i] == '\x7f') {
      safe += fmt::format("\\u{:04x}", static_cast<uint8_t>(text[i]));
    } else {
      safe += text[i];
    }
  }
  return safe;
}

template <typename Visit>
void each_row(const Table& table, Visit visit) {
  for (size_t i = 0; i < table.size; ++i) visit(table.row(i));
  if (table.total) visit(*table.total);
}

struct ColumnLayout {
  size_t column = 0;
  size_t width = 0;
  bool is_text = false;
  bool has_values = false;
};

// Computes the column widths of a text table, and normally drops the columns in which every value is unknown.
std::vector<ColumnLayout> lay_out(const Table& table, bool with_headings) {
  std::vector<ColumnLayout> layouts;
  for (size_t i = 0; i < table.columns.size(); ++i) {
    const std::string_view heading = table.columns[i].heading;
    if (!heading.empty()) layouts.push_back({i, with_headings ? heading.size() : 0});
  }
  each_row(table, [&](const Row& row) {
    for (ColumnLayout& layout : layouts) {
      const Cell& cell = row[layout.column];
      layout.width =
          std::max(layout.width, std::min(display_width(for_text(cell, table.is_verbatim)), kMaxPadding));
      layout.is_text |= std::holds_alternative<std::string>(cell);
      layout.has_values |= !std::holds_alternative<std::monostate>(cell);
    }
  });
  std::erase_if(layouts,
                [&](const ColumnLayout& layout) { return !layout.has_values && !table.is_verbatim; });
  return layouts;
}

}  // namespace

void Table::set_rows(std::vector<Row> rows, size_t limit) {
  size = std::min(rows.size(), limit);
  omitted = rows.size() - size;
  row = [rows = std::move(rows)](size_t i) { return rows[i]; };
}

Output::Output(Format format, std::optional<size_t> limit, const std::string& path)
    : format_(format), limit_(limit) {
  std::error_code missing;
  if (!path.empty() && path != "-" && path != "/dev/stdout") {
    if (fs::is_directory(path, missing)) throw UsageError(path + " is a folder, but -o needs a file name");
    if (!fs::is_directory(fs::absolute(path).parent_path(), missing))
      throw std::runtime_error("cannot write " + path + ": its folder does not exist");
    path_ = path;
  } else if (winsize size{}; ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0) {
    terminal_width_ = size.ws_col != 0 ? size.ws_col : kDefaultTerminalWidth;
  }
}

size_t Output::limit(size_t screenful) const {
  return limit_.value_or(format_ == Format::kTable && terminal_width_ != 0 ? screenful : SIZE_MAX);
}

void Output::write(const std::vector<Table>& tables, const std::string& fields) {
  if (format_ == Format::kCsv) return write_csv(tables);
  if (format_ == Format::kJson) {
    write_raw("{" + fields);
    for (const Table& table : tables) {
      if (!fields.empty() || &table != tables.data()) write_raw(",\n");
      write_json(table);
    }
    return write_raw("}\n");
  }
  for (const Table& table : tables) {
    if (&table != tables.data()) write_line("");
    write_line(table.title);
    write_aligned(table);
  }
}

void Output::write_aligned(const Table& table, bool with_headings) {
  const std::vector<ColumnLayout> layouts = lay_out(table, with_headings);
  if (layouts.empty()) return;
  const auto write_row = [&](const Row& row) {
    std::string line;
    for (const ColumnLayout& layout : layouts) {
      std::string text = for_text(row[layout.column], table.is_verbatim);
      const std::string padding(layout.width - std::min(layout.width, display_width(text)), ' ');
      line += "  ";
      if (with_headings && terminal_width_ != 0 && &layout == &layouts.back()) {
        const size_t room = terminal_width_ - std::min(terminal_width_, display_width(line));
        if (display_width(text) > std::max(room, kMinNameWidth))
          text = readable_name(text, std::max(room, kMinNameWidth) - 3);
      }
      line += layout.is_text ? text + padding : padding + text;
    }
    line.erase(line.find_last_not_of(' ') + 1);
    write_raw(line + "\n");
  };
  if (with_headings) {
    Row headings;
    for (const Column& column : table.columns) headings.emplace_back(std::string(column.heading));
    write_row(headings);
  }
  for (size_t i = 0; i < table.size; ++i) write_row(table.row(i));
  if (table.omitted > 0) write_line(fmt::format("  ... and {} more; --limit 0 shows all", table.omitted));
  if (table.total) write_row(*table.total);
}

void Output::write_csv(const std::vector<Table>& tables) {
  std::vector<std::string_view> keys;
  if (tables.size() > 1) keys.emplace_back("table");
  for (const Table& table : tables) {
    for (const Column& column : table.columns) {
      if (!column.key.empty() && std::ranges::count(keys, column.key) == 0) keys.push_back(column.key);
    }
  }
  const auto header = transformed(keys, [](std::string_view key) { return for_csv(std::string(key)); });
  write_raw(fmt::format("{}\n", fmt::join(header, ",")));
  for (const Table& table : tables) {
    std::vector<size_t> positions;
    for (const std::string_view key : keys)
      positions.push_back(std::ranges::find(table.columns, key, &Column::key) - table.columns.begin());
    each_row(table, [&](const Row& row) {
      std::string line(tables.size() > 1 ? table.key : "");
      for (const size_t position : positions)
        line += (position < row.size() ? for_csv(row[position]) : "") + ",";
      line.back() = '\n';
      write_raw(line);
    });
  }
}

void Output::write_json(const Table& table) {
  write_raw(fmt::format("\"{}\": [", table.key));
  for (size_t i = 0; i < table.size; ++i)
    write_raw((i == 0 ? "\n {" : ",\n {") + json_members(table.columns, table.row(i)) + "}");
  write_raw(fmt::format("],\n\"omitted_{}\": {}", table.key, table.omitted));
  if (table.total) write_raw(",\n\"total\": {" + json_members(table.columns, *table.total) + "}");
}

void Output::write_line(std::string_view text) { write_raw(printable(text) + "\n"); }

void Output::write_raw(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= kBufferBytes) flush();
}

void Output::flush() {
  try {
    if (!is_file()) {
      if (fwrite(pending_.data(), 1, pending_.size(), stdout) != pending_.size() || fflush(stdout) != 0)
        throw std::system_error(errno, std::generic_category());
    } else if (fs::exists(path_) && !fs::is_regular_file(path_)) {
      if (!special_file_) special_file_ = std::make_unique<OpenFile>(path_, O_WRONLY);
      special_file_->append(pending_);
    } else {
      if (!file_) file_ = std::make_unique<AtomicFile>(fs::weakly_canonical(fs::absolute(path_)));
      file_->append(pending_);
    }
  } catch (const std::system_error& error) {
    if (error.code() == std::errc::broken_pipe) throw BrokenPipe();
    const std::string target = is_file() ? path_ : "to standard output";
    throw std::runtime_error("cannot write " + target + ": " + error.code().message());
  }
  pending_.clear();
}

void Output::finish() {
  flush();
  if (file_) file_->commit();
}

std::string json_members(const std::vector<Column>& columns, const Row& row) {
  std::string text;
  for (size_t i = 0; i < columns.size(); ++i) {
    if (columns[i].key.empty()) continue;
    text.append(text.empty() ? "" : ", ")
        .append(for_json(std::string(columns[i].key)))
        .append(": ")
        .append(for_json(row[i]));
  }
  return text;
}

}  // namespace torchprof::inspector

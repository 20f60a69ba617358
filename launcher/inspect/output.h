// Writes tables as aligned text, CSV or JSON. Every format escapes control characters in cells, and an output
// file is replaced atomically.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report/io/atomic_file.h"
#include "report/io/row_writer.h"

namespace torchprof::inspector {

enum class Format : uint8_t { kTable, kCsv, kJson };

using Row = std::vector<Cell>;

template <typename T>
Cell cell_if(bool known, T value) {
  return known ? Cell(std::move(value)) : Cell();
}

struct Column {
  std::string_view key;      // the name in CSV and JSON; if empty, those formats omit the column
  std::string_view heading;  // the name in a text table; if empty, text tables omit the column
};

struct Table {
  std::string_view key;  // the name in JSON and CSV
  std::string title;     // shown above a text table
  std::vector<Column> columns;
  size_t size = 0;
  std::function<Row(size_t)> row;  // rows are built on demand, because there may be millions
  size_t omitted = 0;              // the number of rows that --limit left out
  std::optional<Row> total;        // includes the omitted rows
  bool is_verbatim = false;        // a text table keeps columns of unknown values, and three decimals

  void set_rows(std::vector<Row> rows, size_t limit = SIZE_MAX);
};

// Thrown when the reader of the output has closed the pipe, as `head` does.
struct BrokenPipe : std::exception {};

class Output {
 public:
  Output(Format format, std::optional<size_t> limit, const std::string& path);

  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] bool is_file() const { return !path_.empty(); }
  // The maximum number of rows: --limit if given, `screenful` for text on a terminal, or else unlimited.
  [[nodiscard]] size_t limit(size_t screenful) const;

  // `fields` holds extra members for the JSON object. In CSV, all the tables share one header row.
  void write(const std::vector<Table>& tables, const std::string& fields = "");
  void write_aligned(const Table& table, bool with_headings = true);
  void write_line(std::string_view text);
  void write_raw(std::string_view text);
  void finish();

 private:
  void write_csv(const std::vector<Table>& tables);
  void write_json(const Table& table);
  void flush();

  Format format_;
  std::optional<size_t> limit_;
  std::string path_;
  size_t terminal_width_ = 0;  // 0 if the output is not a terminal
  std::string pending_;
  std::unique_ptr<AtomicFile> file_;
  std::unique_ptr<OpenFile> special_file_;  // a path that must not be replaced, such as /dev/null
};

// Formats a row as the members of a JSON object, without the braces.
std::string json_members(const std::vector<Column>& columns, const Row& row);

}  // namespace torchprof::inspector

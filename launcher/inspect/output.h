// Tables as aligned text, CSV or JSON. Whatever text is in them, no format holds a control character, and a
// file appears whole or not at all.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "report/io/row_writer.h"

namespace torchprof {
class AtomicFile;
class OpenFile;
}  // namespace torchprof

namespace torchprof::inspector {

enum class Format : uint8_t { kTable, kCsv, kJson };

using Row = std::vector<Cell>;

template <typename T>
Cell cell_if(bool known, T value) {
  return known ? Cell(std::move(value)) : Cell();
}

struct Column {
  std::string_view key;      // in CSV and JSON; empty if it is only for people
  std::string_view heading;  // in a table; empty if it is only for scripts
};

struct Table {
  std::string_view key;  // in JSON
  std::string title;     // for people
  std::vector<Column> columns;
  size_t size = 0;
  std::function<Row(size_t)> row;  // made on demand, since there may be millions
  size_t omitted = 0;              // by the limit
  std::optional<Row> total;        // of the omitted rows too

  void hold(std::vector<Row> rows, size_t limit = SIZE_MAX);
};

// The other end of the pipe was closed, as by `head`.
struct ReaderHasGone : std::exception {};

class Output {
 public:
  Output(Format format, std::optional<size_t> limit, const std::string& path);
  ~Output();

  [[nodiscard]] Format format() const { return format_; }
  [[nodiscard]] bool is_file() const { return !path_.empty(); }
  // The most rows to show. Unless the user gave a limit, only a table on a terminal has one.
  [[nodiscard]] size_t limit(size_t screenful) const;

  // `fields` are further members of the JSON object. In CSV, several tables share one set of columns.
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
  size_t terminal_width_ = 0;  // 0 if it is no terminal
  std::string pending_;
  std::unique_ptr<AtomicFile> draft_;
  std::unique_ptr<OpenFile> device_;  // such as /dev/null or a named pipe, which must not be replaced
};

// The members of a JSON object, without its braces.
std::string json_members(const std::vector<Column>& columns, const Row& row);

// "1 step", "3 steps"
std::string counted(size_t count, std::string_view noun);

}  // namespace torchprof::inspector

// A new SQLite database with the export's tables. A user's query can only read it.
#pragma once

#include <memory>
#include <stdexcept>

#include "launcher/export/schema.h"
#include "launcher/export/sqlite_api.h"
#include "report/io/row_writer.h"

namespace torchprof {

// The user's query is at fault.
struct BadQuery : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct QueryResult {
  std::vector<std::string> columns;
  std::vector<std::vector<Cell>> rows;
  size_t omitted = 0;
};

class Database final : public TableSink {
 public:
  // With an empty path, the database is temporary, and SQLite moves it to disk once it is large.
  explicit Database(const std::string& path);

  void begin(const ExportTable& table, int rank) override;
  void add(std::span<const ExportValue> row) override;
  void commit();

  // Both functions throw BadQuery unless `text` is one valid statement that only reads.
  void check_query(const std::string& text);
  QueryResult run_query(const std::string& text, size_t max_rows);

 private:
  using OwnedStatement = std::unique_ptr<sqlite::Statement, int (*)(sqlite::Statement*)>;

  void expect(int status, int expected = sqlite::kOk) const;
  void execute(const std::string& statements);
  OwnedStatement prepare_query(const std::string& text);

  const sqlite::Api& api_ = sqlite::api();
  std::unique_ptr<sqlite::Connection, int (*)(sqlite::Connection*)> connection_{nullptr, api_.close};
  OwnedStatement insert_{nullptr, api_.finalize};
};

}  // namespace torchprof

// What the export's tables are written to: a database, or a folder of CSV files.
#pragma once

#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "collector/base/clock.h"

namespace torchprof {

struct ExportColumn {
  std::string_view name;
  std::string_view type;  // SQLite's
};

struct ExportTable {
  std::string_view name;
  std::vector<ExportColumn> columns;
};

// std::monostate is NULL. A time is written in microseconds. Text is valid only during TableSink::add().
using ExportValue = std::variant<std::monostate, std::string_view, int64_t, Nanos>;

class TableSink {
 public:
  // Starts the rows that one rank has in a table. Each rank and table is begun at most once.
  virtual void begin(const ExportTable& table, int rank) = 0;
  virtual void add(std::span<const ExportValue> row) = 0;

 protected:
  ~TableSink() = default;
};

}  // namespace torchprof

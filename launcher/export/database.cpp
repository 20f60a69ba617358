#include "launcher/export/database.h"

#include <fmt/ranges.h>

#include <cmath>

#include "collector/base/text.h"
#include "report/model/lists.h"

namespace torchprof {
namespace {

int allow_reading(void* /*context*/, int action, const char* first, const char* second,
                  const char* /*database*/, const char* /*view*/) {
  using enum sqlite::Action;
  switch (sqlite::Action{action}) {
    case kRead:
    case kSelect:
    case kRecursive:
      return sqlite::kOk;
    case kPragma:
      return lower_case(first) == "table_info" ? sqlite::kOk : sqlite::kDeny;
    case kFunction:  // these two run native code that the query names
      return lower_case(second) == "load_extension" || lower_case(second) == "fts3_tokenizer" ? sqlite::kDeny
                                                                                              : sqlite::kOk;
  }
  return sqlite::kDeny;
}

Cell cell_at(sqlite::Statement* statement, int column) {
  const sqlite::Api& api = sqlite::api();
  switch (api.column_type(statement, column)) {
    case sqlite::Type::kNull:
      return {};
    case sqlite::Type::kInteger:
      return api.column_int64(statement, column);
    case sqlite::Type::kFloat: {
      const double number = api.column_double(statement, column);
      return std::isfinite(number) ? Cell(number) : Cell();
    }
    default: {
      const char* text = api.column_text(statement, column);
      return valid_utf8({text, static_cast<size_t>(api.column_bytes(statement, column))});
    }
  }
}

}  // namespace

Database::Database(const std::string& path) {
  sqlite::Connection* opened = nullptr;
  const int status = api_.open_v2(path.c_str(), &opened, sqlite::kReadWriteCreateNoMutex, nullptr);
  connection_.reset(opened);
  expect(status);
  api_.limit(opened, sqlite::kLimitAttached, 0);
  // The file is a draft until it is renamed, so it needs no journal.
  execute("PRAGMA page_size = 16384; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
  for (const ExportTable& table : export_tables()) {
    const auto columns = transformed(table.columns, [](const ExportColumn& column) {
      return fmt::format("{} {}", column.name, column.type);
    });
    execute(fmt::format("CREATE TABLE {} ({})", table.name, fmt::join(columns, ", ")));
  }
}

void Database::expect(int status, int expected) const {
  if (status != expected)
    throw std::runtime_error(fmt::format("cannot write the database: {}", api_.errmsg(connection_.get())));
}

void Database::execute(const std::string& statements) {
  expect(api_.exec(connection_.get(), statements.c_str(), nullptr, nullptr, nullptr));
}

void Database::begin(const ExportTable& table, int /*rank*/) {
  const std::string text = fmt::format("INSERT INTO {} VALUES ({})", table.name,
                                       fmt::join(std::vector(table.columns.size(), '?'), ","));
  sqlite::Statement* statement = nullptr;
  expect(api_.prepare_v2(connection_.get(), text.c_str(), -1, &statement, nullptr));
  insert_.reset(statement);
}

void Database::add(std::span<const ExportValue> row) {
  sqlite::Statement* insert = insert_.get();
  int column = 0;
  for (const ExportValue& value : row) {
    ++column;
    if (const auto* text = std::get_if<std::string_view>(&value)) {
      expect(api_.bind_text(insert, column, text->data(), static_cast<int>(text->size()), nullptr));
    } else if (const auto* number = std::get_if<int64_t>(&value)) {
      expect(api_.bind_int64(insert, column, *number));
    } else if (const auto* time = std::get_if<Nanos>(&value)) {
      expect(api_.bind_double(insert, column, static_cast<double>(time->count()) / 1e3));
    } else {
      expect(api_.bind_null(insert, column));
    }
  }
  expect(api_.step(insert), sqlite::kDone);
  api_.reset(insert);
}

void Database::commit() { execute("COMMIT"); }

Database::OwnedStatement Database::prepare_query(const std::string& text) {
  constexpr const char* kOnlyReading =
      "a query can only read: it cannot change a table or a setting, or use a file";
  api_.set_authorizer(connection_.get(), allow_reading, nullptr);
  OwnedStatement query{nullptr, api_.finalize};
  for (const char* rest = text.c_str(); *rest != '\0';) {
    sqlite::Statement* prepared = nullptr;
    const int status = api_.prepare_v2(connection_.get(), rest, -1, &prepared, &rest);
    OwnedStatement statement{prepared, api_.finalize};
    if (status == sqlite::kNotAuthorized) throw BadQuery(kOnlyReading);
    if (status != sqlite::kOk) throw BadQuery(api_.errmsg(connection_.get()));
    if (!statement) continue;  // a comment
    if (api_.stmt_readonly(prepared) == 0) throw BadQuery(kOnlyReading);
    if (query) throw BadQuery("the query has more than one statement");
    query = std::move(statement);
  }
  if (!query) throw BadQuery("the query is empty");
  return query;
}

void Database::check_query(const std::string& text) {
  prepare_query(text);
  api_.set_authorizer(connection_.get(), nullptr, nullptr);
}

QueryResult Database::run_query(const std::string& text, size_t max_rows) {
  const OwnedStatement query = prepare_query(text);
  const int columns = api_.column_count(query.get());
  QueryResult result;
  for (int i = 0; i < columns; ++i) result.columns.push_back(valid_utf8(api_.column_name(query.get(), i)));
  for (int status = 0; (status = api_.step(query.get())) != sqlite::kDone;) {
    if (status != sqlite::kRow) throw BadQuery(api_.errmsg(connection_.get()));
    if (result.rows.size() == max_rows) {
      ++result.omitted;
      continue;
    }
    std::vector<Cell>& row = result.rows.emplace_back();
    for (int i = 0; i < columns; ++i) row.push_back(cell_at(query.get(), i));
  }
  return result;
}

}  // namespace torchprof

// `torchprof sql` answers a query from the export's tables.
#include "launcher/cli/messages.h"
#include "launcher/export/database.h"
#include "launcher/inspect/commands.h"

namespace torchprof::inspector {
namespace {

constexpr size_t kQueryRowsShown = 50;

// A query can reach a table only by its name, so the other tables can stay empty.
std::set<TableId> tables_named_in(const std::string& query) {
  std::set<TableId> tables;
  for (size_t i = 0; i < export_tables().size(); ++i) {
    if (lower_case(query).find(export_tables()[i].name) != std::string::npos)
      tables.insert(static_cast<TableId>(i));
  }
  return tables;
}

// A JSON object and a CSV header need each name to be different, and not empty.
void make_names_distinct(std::vector<std::string>& names) {
  std::set<std::string> used = {""};
  for (std::string& name : names) {
    const std::string given = name;
    for (int copy = 2; !used.insert(name).second; ++copy) name = fmt::format("{}_{}", given, copy);
  }
}

}  // namespace

void sql(const InspectOptions& options, Query& query, Output& output) {
  try {
    Database database("");
    database.check_query(options.name);
    query.export_to(database, tables_named_in(options.name));
    database.commit();
    QueryResult result = database.run_query(options.name, output.limit(kQueryRowsShown));
    make_names_distinct(result.columns);
    Table table{.key = "rows", .is_verbatim = true};
    for (const std::string& name : result.columns) table.columns.push_back({name, name});
    table.set_rows(std::move(result.rows));
    table.omitted = result.omitted;
    if (output.format() != Format::kTable) return output.write({table});
    output.write_aligned(table);
    if (table.size == 0) output.write_line("  (no rows)");
  } catch (const BadQuery& error) {
    const std::string_view reason = error.what();
    const bool lacks_name = reason.starts_with("no such table") || reason.starts_with("no such column");
    throw UsageError(fmt::format(
        "{}{}", reason,
        lacks_name ? "; `torchprof sql 'SELECT sql FROM sqlite_master'` lists the tables and their columns"
                   : ""));
  }
}

}  // namespace torchprof::inspector

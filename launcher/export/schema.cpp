#include "launcher/export/schema.h"

#include "collector/base/text.h"

namespace torchprof {
namespace {

constexpr std::string_view kIntegerColumns =
    " rank pid tid step request line own_line library_line device stream bytes recorded warmup backward "
    "communicates exact in_operator prefill_sequences prefill_tokens decode_tokens ";
constexpr std::string_view kOriginColumns = "file line function module backward own_file own_line";

// Each of `parts` is a list of column names, separated by spaces. A name has one type in all tables.
ExportTable table_of(std::string_view name, std::initializer_list<std::string_view> parts) {
  ExportTable table{name, {{"rank", "INTEGER"}}};
  for (const std::string_view part : parts) {
    for (const std::string_view column : split(part, ' ')) {
      const bool is_integer = kIntegerColumns.find(" " + std::string(column) + " ") != std::string_view::npos;
      table.columns.push_back({column, column.ends_with("_us") ? "REAL" : is_integer ? "INTEGER" : "TEXT"});
    }
  }
  return table;
}

}  // namespace

const std::vector<ExportTable>& export_tables() {
  constexpr std::string_view kWork =
      "id pid device stream name start_us dur_us launch_us step op op_id range";
  static const std::vector<ExportTable> tables = {
      table_of("steps", {"step name start_us dur_us host_us recorded warmup prefill_sequences prefill_tokens "
                         "decode_tokens"}),
      table_of("ops",
               {"id parent_id pid tid name exact_name kind start_us dur_us self_us step op range shapes",
                kOriginColumns}),
      table_of("kernels", {kWork, "short_name communicates", kOriginColumns}),
      table_of("transfers", {kWork, "kind bytes", kOriginColumns}),
      table_of("cuda_calls", {"id pid tid name start_us dur_us step op op_id range", kOriginColumns}),
      table_of("samples",
               {"pid tid start_us end_us dur_us exact step state cause in_operator file line function "
                "library_file library_line library_function"}),
      table_of("requests", {"request pid start_us dur_us queued_us"}),
      table_of("findings", {"id title evidence fix step file line recoverable_us step_recoverable_us"})};
  return tables;
}

}  // namespace torchprof

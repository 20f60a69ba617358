// Writes the export's tables as TABLE/rank=N/part-0.csv.gz, a layout that DuckDB, Dask and Spark read as one
// table.
#pragma once

#include <filesystem>
#include <optional>
#include <set>

#include "launcher/export/schema.h"
#include "report/write/trace/gzip_file.h"

namespace torchprof {

class CsvFolder final : public TableSink {
 public:
  explicit CsvFolder(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void begin(const ExportTable& table, int rank) override;
  void add(std::span<const ExportValue> row) override;
  void commit();

 private:
  void open_file();
  void close_file();

  std::filesystem::path folder_;
  const ExportTable* table_ = nullptr;
  int rank_ = 0;
  std::optional<int> first_rank_;
  std::set<std::string_view> written_;  // the tables that have a file
  std::optional<GzipFile> file_;
  TextBlock block_{0};
  // Each column's latest text, before and after escaping. Neighbouring rows share most of their text.
  std::vector<std::pair<std::string, std::string>> latest_;
};

constexpr const char* kExportDraft = ".torchprof-export";  // starts the name of a temporary folder

// Whether the folder holds nothing but what a CsvFolder writes, and drafts that a killed export left.
bool holds_only_an_export(const std::filesystem::path& folder);

}  // namespace torchprof

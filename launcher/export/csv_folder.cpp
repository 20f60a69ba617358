#include "launcher/export/csv_folder.h"

#include <fmt/ranges.h>

#include "report/io/csv.h"
#include "report/model/lists.h"

namespace torchprof {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kRankPrefix = "rank=";
constexpr std::string_view kPartName = "part-0.csv.gz";

}  // namespace

void CsvFolder::begin(const ExportTable& table, int rank) {
  close_file();
  table_ = &table;
  rank_ = rank;
  first_rank_ = first_rank_.value_or(rank);
}

// A file is opened at its first row, because readers guess the columns' types from the first file that they
// find.
void CsvFolder::open_file() {
  const fs::path folder = folder_ / table_->name / fmt::format("{}{}", kRankPrefix, rank_);
  fs::create_directories(folder);
  file_.emplace(folder / kPartName, folder);
  written_.insert(table_->name);
  latest_.assign(table_->columns.size(), {});
  block_ += fmt::format("{}\n", fmt::join(transformed(table_->columns, &ExportColumn::name), ","));
}

void CsvFolder::add(std::span<const ExportValue> row) {
  if (!file_) open_file();
  for (size_t i = 0; i < row.size(); ++i) {
    if (const auto* text = std::get_if<std::string_view>(&row[i])) {
      auto& [plain, escaped] = latest_[i];
      if (plain != *text) escaped = for_csv(plain.assign(*text));
      block_ += escaped;
    } else if (const auto* number = std::get_if<int64_t>(&row[i])) {
      block_ += fmt::format_int(*number).c_str();
    } else if (const auto* time = std::get_if<Nanos>(&row[i])) {
      block_.write(kMaxNumberBytes, [&](char* next) { return write_micros(next, *time); });
    }
    block_ += i + 1 < row.size() ? "," : "\n";
  }
  if (block_.view().size() >= GzipFile::kBlockBytes)
    file_->write(std::exchange(block_, TextBlock(2 * GzipFile::kBlockBytes)));
}

void CsvFolder::close_file() {
  if (!file_) return;
  file_->write(std::exchange(block_, TextBlock(0)));
  file_->commit();
  file_.reset();
}

// A table without rows gets one file with only its header, so that a query on it still works.
void CsvFolder::commit() {
  for (const ExportTable& table : export_tables()) {
    if (written_.contains(table.name)) continue;
    begin(table, first_rank_.value_or(0));
    open_file();
  }
  close_file();
}

bool holds_only_an_export(const fs::path& folder) {
  for (auto entry = fs::recursive_directory_iterator(folder); entry != fs::end(entry); ++entry) {
    const std::string name = entry->path().filename();
    if (name.starts_with(kExportDraft)) {
      entry.disable_recursion_pending();
      continue;
    }
    const fs::file_type type = entry->symlink_status().type();
    const bool is_ours = entry.depth() == 0
                             ? std::ranges::count(export_tables(), name, &ExportTable::name) != 0
                         : entry.depth() == 1 ? name.starts_with(kRankPrefix)
                                              : name == kPartName;
    if (!is_ours || type != (entry.depth() < 2 ? fs::file_type::directory : fs::file_type::regular))
      return false;
  }
  return true;
}

}  // namespace torchprof

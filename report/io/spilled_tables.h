// Named tables of JSON rows that are appended to in any order, and then written out one after another. Beyond
// a few megabytes, rows are spilled to an unlinked file, so that memory does not grow with their number.
#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "collector/base/host.h"
#include "collector/reader/open_file.h"

namespace torchprof {

class SpilledTables {
 public:
  explicit SpilledTables(std::filesystem::path folder) : folder_(std::move(folder)) {}

  void add(std::string_view name, std::string_view row) {
    auto table = std::ranges::find(tables_, name, &Table::name);
    if (table == tables_.end()) table = tables_.insert(table, {std::string(name)});
    if (!table->buffered.empty() || !table->spilled.empty()) table->buffered += ',';
    table->buffered += row;
    buffered_bytes_ += row.size();
    if (buffered_bytes_ > kMaxBufferedBytes) spill();
  }

  // Returns the tables' names, in the order of their first add().
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> names(tables_.size());
    std::ranges::transform(tables_, names.begin(), &Table::name);
    return names;
  }

  // Calls `take` with consecutive pieces of the table's rows, which have commas between them.
  template <typename Take>
  void read(std::string_view name, Take take) const {
    const auto table = std::ranges::find(tables_, name, &Table::name);
    if (table == tables_.end()) return;
    for (const auto& [offset, size] : table->spilled) {
      std::string piece(size, '\0');
      if (file_->read_at(offset, piece.data(), size) != size)
        throw std::system_error(EIO, std::generic_category(), folder_.string());
      take(piece);
    }
    take(table->buffered);
  }

 private:
  static constexpr size_t kMaxBufferedBytes = 2 << 20;

  struct Table {
    std::string name;
    std::vector<std::pair<size_t, size_t>> spilled;  // the offset and size of each piece in the file
    std::string buffered;
  };

  void spill() {
    if (!file_) {
      const auto path = folder_ / (".tables." + host_name() + "." + std::to_string(getpid()));
      file_ = std::make_unique<OpenFile>(path, O_RDWR | O_CREAT | O_TRUNC);
      unlink(path.c_str());
    }
    for (Table& table : tables_) {
      if (table.buffered.empty()) continue;
      file_->append(table.buffered);
      table.spilled.emplace_back(file_size_, table.buffered.size());
      file_size_ += table.buffered.size();
      std::string().swap(table.buffered);
    }
    buffered_bytes_ = 0;
  }

  std::filesystem::path folder_;
  std::vector<Table> tables_;
  size_t buffered_bytes_ = 0;
  std::unique_ptr<OpenFile> file_;
  size_t file_size_ = 0;
};

}  // namespace torchprof

// `torchprof export` writes the tables as one SQLite file, or as a folder of CSV files. The output replaces
// an earlier one only once it is complete.
#include "launcher/cli/messages.h"
#include "launcher/cli/scratch_folder.h"
#include "launcher/export/csv_folder.h"
#include "launcher/export/database.h"
#include "launcher/inspect/commands.h"

namespace torchprof::inspector {
namespace {

namespace fs = std::filesystem;

bool names_database(const fs::path& path) {
  const std::string extension = lower_case(path.extension().string());
  return extension == ".sqlite" || extension == ".sqlite3" || extension == ".db";
}

void check_target(const fs::path& target, const std::string& given, bool is_database) {
  if (!fs::is_directory(target.parent_path()))
    throw std::runtime_error("cannot write " + given + ": its folder does not exist");
  if (!fs::exists(target)) return;
  if (is_database && !fs::is_regular_file(target))
    throw UsageError(given + " is not a regular file; choose another name with -o");
  if (!is_database && !fs::is_directory(target))
    throw UsageError(given + " is a file; -o takes a folder, or a name that ends in .sqlite");
  if (!is_database && !holds_only_an_export(target))
    throw UsageError(given + " holds other files; choose a new or empty folder with -o");
}

template <typename Sink>
void export_everything(Query& query, Sink sink) {
  std::set<TableId> tables;
  for (size_t i = 0; i < export_tables().size(); ++i) tables.insert(static_cast<TableId>(i));
  query.export_to(sink, tables);
  sink.commit();
}

}  // namespace

void export_run(const InspectOptions& options, Query& query, Output& /*output*/) {
  const bool is_database = names_database(options.target);
  const fs::path target = (fs::weakly_canonical(fs::absolute(options.target)) / "").parent_path();
  check_target(target, options.target, is_database);
  const ScratchFolder scratch(kExportDraft, fs::is_directory(target) ? target : target.parent_path());
  const fs::path draft = scratch.path() / "new";
  if (is_database) {
    export_everything(query, Database(draft));
    return fs::rename(draft, target);
  }
  export_everything(query, CsvFolder(draft));
  // The folder itself stays, because it may be a shell's working folder.
  fs::create_directory(target);
  for (const ExportTable& table : export_tables()) {
    fs::remove_all(target / table.name);
    fs::rename(draft / table.name, target / table.name);
  }
}

}  // namespace torchprof::inspector

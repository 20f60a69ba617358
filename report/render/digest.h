// A digest is all that the merge of a wide job needs from one rank: its findings, its sample of collectives,
// and its rows of summary.json. Any host may write any rank's digest, and a digest that is out of date is
// made again.
#pragma once

#include <filesystem>

#include "report/model/source.h"
#include "report/results/summary.h"

namespace torchprof {

struct Digest {
  RankInputs inputs;
  RankSummary rank;  // has only the members that digest.cpp lists
  std::vector<std::string> notices;
  uint64_t lost_events = 0;
  std::string trace_name;
  std::string trace_failure;  // why the rank's trace could not be written, or empty
  uint64_t rows_hash = 0;
};

inline std::filesystem::path digest_folder(const std::filesystem::path& report_folder) {
  return report_folder / "digests";
}

// `digest.rank` must still have its tables, and loses them.
void write_digest(const std::filesystem::path& report_folder, Digest& digest);
// Returns nullopt if the file is missing or damaged, or was written by another build.
std::optional<Digest> read_digest(const std::filesystem::path& report_folder, int rank);
std::optional<Digest> decode_digest(std::string_view archive);
// Returns the JSON objects of one of rank_tables(), with commas between them. Another host may have replaced
// the digest since it was read, and the rows are then the newer ones.
std::string read_digest_rows(const std::filesystem::path& report_folder, int rank, size_t table);

}  // namespace torchprof

// Saves the first pass over a trace file, so that the merge of a job's parts need not read the file at all.
#pragma once

#include "report/read/trace/survey.h"

namespace torchprof {

struct FileSurvey {
  std::vector<TracePart> parts;
  std::vector<std::string> notices;
};

// Changes when the file does. It does not depend on where the file's folder is mounted.
uint64_t hash_trace_file(const std::filesystem::path& trace);

void save_survey(const std::filesystem::path& folder, const std::filesystem::path& trace, FileSurvey& survey);
std::optional<FileSurvey> saved_survey(const std::filesystem::path& folder,
                                       const std::filesystem::path& trace);

}  // namespace torchprof

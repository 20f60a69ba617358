// Reads a recording's frames and modules into the profile, and maps recorded stack ids to stack indices.
#pragma once

#include "collector/reader/recording_reader.h"
#include "report/model/profile.h"

namespace torchprof {

class StackIndices {
 public:
  // Adds the recording's stacks to `stacks`, and any notice about them to `notices`.
  StackIndices(const Recording& recording, Stacks& stacks, std::vector<std::string>& notices,
               KeptQuotes* kept = nullptr);

  // Returns kNone for an id that is not in the recording.
  StackIndex operator[](StackId id) const {
    const auto found = id == StackId::kNone ? indices_.end() : indices_.find(id);
    return found == indices_.end() ? StackIndex::kNone : found->second;
  }

 private:
  std::unordered_map<StackId, StackIndex> indices_;
};

}  // namespace torchprof

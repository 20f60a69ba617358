// What a process's recording and its sample file have in common: their folder, and the facts about the
// process.
#pragma once

#include <functional>
#include <string>

#include "collector/recording/journal.h"
#include "collector/schedule/control.h"

namespace torchprof {

constexpr int kGiveUpSilently = -2;
// Creates a file in a folder. Returns 0, an errno, kRunCapReached or kGiveUpSilently.
using CreateFile = std::function<int(const std::string& folder, ControlPage& control)>;

// Makes the run's folders, and calls `create` with each possible spool until one works. Returns an error
// message, or empty on success and for kGiveUpSilently.
std::string create_in_run(const CreateFile& create);

void describe_process(FileHeader& header, Journal& journal);

}  // namespace torchprof

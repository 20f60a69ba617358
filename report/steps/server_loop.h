// Recognises a loop whose steps are an inference server's batches.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// If the loop's marker is such a server's range, names the server, and gives each step that lacks a Batch the
// one that its range's name describes.
void describe_server_loop(const Process& process, const Names& names, Loop& loop);

}  // namespace torchprof

// Recognises the stacks on which a server or a notebook waits to be given work.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// A job that trains may also wait in an event loop or for a connection, but only a notebook does so for lack
// of work.
bool listens(const Stacks& stacks, StackIndex innermost, bool trains);

// When a Jupyter kernel waited for its next cell. Empty for any other job.
IntervalSet time_between_cells(const Profile& profile);

// When an inference server's scheduler had no request to work on. Empty for any other job.
IntervalSet time_without_batches(const Profile& profile);

}  // namespace torchprof

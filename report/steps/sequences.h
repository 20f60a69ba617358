// Finds text generation in a process's operators. A token ends with a choice, such as argmax, over as many
// scores as an embedding table that the model has just used has rows. docs/guides/servers.md has the rules.
#pragma once

#include "report/model/profile.h"

namespace torchprof {

// Fills in profile.sequences. If the steps were inferred from a decoder's calls, its encoder joins them.
void find_sequences(Profile& profile);

}  // namespace torchprof

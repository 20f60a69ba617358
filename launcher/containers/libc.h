// Checks that the library can be preloaded in a container. With an unsuitable libc no program in the
// container would start, so the check is made beforehand, by reading files. Nothing in the image is run.
#pragma once

#include "launcher/containers/engine.h"

namespace torchprof {

// Returns an empty string, or a phrase to follow the image's name, such as "has musl as its libc, and ...".
std::string libc_problem(const Container& container, const std::string& library);

}  // namespace torchprof

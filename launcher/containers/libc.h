// Whether the library can be preloaded in a container. The wrong libc would stop each of its programs from
// starting, so this is settled beforehand, by reading files: nothing in the image is run.
#pragma once

#include "launcher/containers/engine.h"

namespace torchprof {

// What is wrong with the image, to follow its name; or nothing.
std::string libc_problem(const Container& container, const std::string& library);

}  // namespace torchprof

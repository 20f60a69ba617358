// Finds the functions and lines behind a native program's return addresses, with binutils' addr2line.
#pragma once

#include <set>

#include "collector/base/clock.h"
#include "report/io/kept_quotes.h"
#include "report/model/stacks.h"

namespace torchprof {

// Maps each address to its frames, outermost first. An address has several frames where calls were inlined.
using Symbols = std::map<uint64_t, std::vector<Frame>>;

// A file that has changed since `loaded` is not read. A frame that cannot be resolved is named by its
// address. If `copies` names a folder, only the copies in that folder are read: see copied_files.h. The names
// in `kept` are used first, and new names are added to it.
Symbols look_up_symbols(const std::string& file, const std::set<uint64_t>& addresses, Nanos loaded,
                        std::vector<std::string>& notices, const std::string& copies = {},
                        KeptQuotes* kept = nullptr);

}  // namespace torchprof

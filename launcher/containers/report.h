// torchprof docker report
#pragma once

#include "launcher/containers/engine.h"

namespace torchprof {

struct FetchOptions {
  std::string container;
  std::string path;
  std::string output;
};

void report_on_container(const std::string& engine, const FetchOptions& options);

}  // namespace torchprof

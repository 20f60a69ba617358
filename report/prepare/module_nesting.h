// Module nesting rules shared by the recording and trace readers. A module's path repeats its parent's path,
// so both the depth and the path length are limited.
#pragma once

#include "report/io/short_name.h"
#include "report/model/stacks.h"

namespace torchprof {

constexpr size_t kMaxModuleDepth = 200;

inline std::string notice_of_deep_modules() {
  return "Modules nested more than " + std::to_string(kMaxModuleDepth) +
         " deep count as part of the one at that depth.";
}

inline std::string path_inside(const Module& parent, const std::string& attribute) {
  return parent.parent == ModuleIndex::kNone ? attribute : short_name(parent.path + "." + attribute);
}

}  // namespace torchprof
